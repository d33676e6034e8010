"""`kgan serve`, over real connections on loopback."""

import concurrent.futures
import contextlib
import http.client
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import time
import urllib.parse
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import small
import uvicorn
from checks import make_exports
from conformance import SEEDS, call, same
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import keras_kgan as kgan
from keras_kgan.cli.main import run
from keras_kgan.serving import rest, routes, server
from keras_kgan.serving.watch import Watch

SERVING = Path(__file__).parents[2] / "serving"
WATCHES = {}
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def script(name, *arguments):
    command = [sys.executable, SERVING / name, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(
    scope="module", params=small.slow_but(["points", "images", "table"], "points", "images")
)
def served(request, tmp_path_factory):
    """The kind of model, its sampler, its export, and the root of a server in this process."""
    sampler, folder = make_exports.samplers()[request.param], tmp_path_factory.mktemp("export")
    sampler.export(folder)
    watch = WATCHES[folder] = Watch(folder, print)
    with serving(watch) as root:
        yield request.param, sampler, folder, root


@contextlib.contextmanager
def serving(watch):
    running = uvicorn.Server(server.configuration("model", watch))
    with server.listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            running.should_exit = True
            thread.join()


def test_the_routes_are_tf_servings_and_the_samples_are_the_samplers(served):
    kind, sampler, folder, root = served
    script("conformance.py", root, "model")
    url, expected = f"{root}/v1/models/model", sampler.from_seeds(SEEDS)
    outputs = call(f"{url}:predict", {"inputs": SEEDS})[1]["outputs"]
    if kind == "table":
        assert outputs["size_bytes_"] == expected["size_bytes"].tolist()
        assert outputs["shop"] == expected["shop"].fillna("").tolist()
        assert outputs["when"] == expected["when"].dt.strftime("%Y-%m-%d").tolist()
        np.testing.assert_array_equal(outputs["price"], expected["price"])
        assert run(["sample", str(folder), "--seeds", "7", "--out", "row.csv"]) == 0
        assert pd.read_csv("row.csv")["size_bytes"][0] == expected["size_bytes"][0]
    else:
        np.testing.assert_allclose(outputs, expected, atol=1 if kind == "images" else 1e-5)
    if kind == "images":
        script("rest_client.py", "7", "--url", url, "--png", "out")
        np.testing.assert_allclose(np.asarray(Image.open("out/seed-7.png")), expected[0], atol=1)

    status, answer = call(f"{url}:predict", {"instances": [0] * 10_001})
    assert status == 400 and "limit of 10,000" in answer["error"]
    with contextlib.closing(http.client.HTTPConnection(root.removeprefix("http://"))) as connection:
        announced = {"Content-Length": str(rest.MAX_BYTES + 1)}
        connection.request("POST", "/v1/models/model:predict", headers=announced)
        assert connection.getresponse().status == 413


@pytest.mark.slow
def test_the_page_in_a_browser(served):
    kind, sampler, folder, root = served
    program = shutil.which("chromium") or small.missing("Debian's chromium is not installed")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=[ONLY_LOOPBACK])
        page = browser.new_page(
            viewport={"width": 375, "height": 700},
            permissions=["clipboard-read", "clipboard-write"],
        )
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(root)
        shown = {"points": ("canvas", 1), "images": ("img", 60), "table": ("tr", 16)}[kind]
        expect(page.locator(f"#samples {shown[0]}")).to_have_count(shown[1], timeout=30_000)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        with page.expect_response(lambda answer: "at=1" in answer.url):
            for step in range(1, 11):
                page.locator("#slider").fill(f"{step / 10:g}")
        expect(page.locator(f"#between {shown[0]}").first).to_be_visible()
        if kind == "images":
            page.locator("#samples button").nth(5).press("Enter")
            expect(page.locator("#between img")).to_have_attribute(
                "src", page.locator("#samples img").nth(5).get_attribute("src")
            )
            expect(page.locator("[aria-pressed=true]")).to_have_count(2)
        frame = kind == "points" and page.get_attribute("#samples canvas", "data-frame")
        page.click("#new")
        expect(page.locator("#about")).not_to_contain_text("seeds 0 ")
        if frame:
            across, up = json.loads(frame)
            assert page.get_attribute("#samples canvas", "data-frame") == frame
            assert across["high"] - across["low"] == pytest.approx(up["high"] - up["low"])

        # What is saved is what is named, though nothing has been drawn for it yet.
        where = ["--where", "shop=<b>x</b>"] * (kind == "table")
        if where:
            assert "<b>x</b>" in page.inner_text("#samples") and not page.locator("b").count()
            page.click("summary")
            page.select_option("[name=shop]", "<b>x</b>")
        page.fill("#count", "70")
        page.fill("#first", "41")
        with page.expect_download() as download:
            page.click("#download")
        name = download.value.suggested_filename
        assert (
            name.startswith("model-41.")
            and run(["sample", str(folder), "--seeds", "41-110", *where, "--out", name]) == 0
        )
        assert Path(download.value.path()).read_bytes() == Path(name).read_bytes()
        page.fill("#first", str(2**63 - 1))
        page.press("#first", "Enter")
        expect(page.locator("#curl")).to_contain_text(str(2**63 - 1))
        page.click("#copy")
        line = page.evaluate("navigator.clipboard.readText()")
        _, url, _, body = shlex.split(line)
        assert (
            str(2**63 - 1) in body and str(-(2**63)) in body and call(url, body.encode())[0] == 200
        )
        page.reload()
        expect(page.locator("#curl")).to_have_text(line)
        expect(page.locator("#error")).to_be_hidden()

        if kind == "points":
            sampler.export(folder)
            WATCHES[folder].poll()
            expect(page.locator("#about")).to_contain_text("version 2")
            expect(page.locator("#curl")).to_contain_text("versions/2:")
            paused = []
            page.route("**/page/*.json*", lambda route: paused.append(route))
            expect(page.locator("#waiting")).to_be_visible()
            page.route("**/page/*.json*", lambda route: route.abort())
            for route in paused:
                route.abort()
            expect(page.locator("#error")).to_contain_text("does not answer")
    assert all(url.startswith((root, "data:", "blob:")) for url in asked)


@pytest.mark.parametrize("served", ["points"], indirect=True)
@pytest.mark.parametrize(
    "sent",
    [
        b"POST /v1/mod",
        b"POST /v1/models/model:predict HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{",
    ],
)
def test_a_client_that_stalls_is_dropped(served, sent, monkeypatch):
    monkeypatch.setattr(routes, "STALL_SECONDS", 0.2)
    with socket.create_connection(("127.0.0.1", int(served[3].rpartition(":")[2])), 10) as client:
        client.sendall(sent)
        assert client.makefile("rb").read()[:12] in (b"", b"HTTP/1.1 408")


def test_the_real_server_if_there_is_one(served):
    if root := os.environ.get("TF_SERVING_URL"):
        script("conformance.py", root, os.environ.get("TF_SERVING_MODEL", "model"))
        return
    program = shutil.which("tensorflow_model_server") or pytest.skip("TF Serving is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = [f"--rest_api_port={port}", "--port=0", "--grpc_socket_path=grpc", "--model_name=model"]
    flags += [f"--model_base_path={served[2]}", "--enable_batching=true"]
    flags += [f"--batching_parameters_file={SERVING / 'batching.config'}"]
    with subprocess.Popen([program, *flags]) as process, contextlib.ExitStack() as cleanup:
        cleanup.callback(process.kill)
        for _ in range(600):
            with contextlib.suppress(OSError):
                if call(f"http://127.0.0.1:{port}/v1/models/model/metadata")[0] == 200:
                    break
            time.sleep(0.1)
        script("conformance.py", f"http://127.0.0.1:{port}", "model")


@pytest.mark.slow
def test_the_command_takes_up_a_new_version_with_no_failed_request():
    samplers = [kgan.Sampler(small.generator()) for _ in range(2)]
    old, new = (sampler.from_seeds(SEEDS).tolist() for sampler in samplers)
    samplers[0].export("dots")
    command = [*small.KGAN, "serve", "dots", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            root = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            url = f"{root}/v1/models/dots"
            assert run(["serve", "dots", "--port", root.rpartition(":")[2]]) == 2

            def until_new(_):
                for _ in range(3000):
                    status, answer = call(f"{url}:predict", {"instances": SEEDS})
                    assert status == 200
                    if same(answer["predictions"], new):
                        return True
                    assert same(answer["predictions"], old)
                    time.sleep(0.02)
                return False

            with concurrent.futures.ThreadPoolExecutor(4) as pool:
                clients = pool.map(until_new, range(4))
                shutil.copytree("dots/1", "broken")
                Path("broken/saved_model.pb").write_bytes(b"cut")
                Path("broken").rename("dots/2")
                assert any("Still serving version 1" in line for line in process.stderr)
                samplers[1].export("dots")
                assert all(clients)
            states = [each["state"] for each in call(url)[1]["model_version_status"]]
            assert states == ["AVAILABLE", "END", "END"]
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.slow
def test_the_page_asks_for_a_label_of_points():
    program = shutil.which("chromium") or small.missing("Debian's chromium is not installed")
    export = Path(__file__).parents[1] / "formats/2/conditional/export"
    expected = np.load(export.with_name("samples.npy"))[1]
    with serving(Watch(export, print)) as root, sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program, args=[ONLY_LOOPBACK]).new_page()
        page.goto(root)
        with page.expect_response(lambda answer: "%22b%22" in answer.url):
            page.select_option("[name=label]", "b")
        expect(page.locator("#curl")).to_contain_text("label=b")
        _, url, _, body = shlex.split(page.inner_text("#curl"))
        found = call(url, body.encode())[1]["predictions"]
    np.testing.assert_allclose(found[:3], expected[:3], atol=1e-5)


@pytest.mark.slow
def test_the_page_of_a_private_model_states_its_guarantee(unoptimised):
    program = shutil.which("chromium") or small.missing("Debian's chromium is not installed")
    kgan.Sampler.from_preset(Path(__file__).parents[1] / "formats/4/private/folder").export(
        "export"
    )
    with serving(Watch(Path("export"), print)) as root, sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program, args=[ONLY_LOOPBACK]).new_page()
        page.goto(root)
        guarantee = "epsilon 8 and delta 1e-07, for adding or removing one patient_id"
        expect(page.locator("#privacy")).to_contain_text(guarantee)


def test_the_shipped_image_never_joins_clients_requests():
    command = (SERVING / "Dockerfile").read_text().rpartition("CMD")[2]
    assert json.loads(command) == ["--model_config_file=/config/models.config"]


@pytest.mark.slow
def test_the_curl_line_gives_what_is_on_screen_for_awkward_conditions():
    program = shutil.which("chromium") or small.missing("Debian's chromium is not installed")
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "R&&D 'unit'": random.choice(["a && b", "=1+1", " padded", "it's", None], 300),
            "price": [f"${each:,.2f}" for each in random.uniform(1000, 9000, 300)],
            "day": pd.date_range("2024-01-13", periods=300).strftime("%d/%m/%Y"),
        }
    )
    generator = kgan.networks.column_generator(kgan.data.read_table(frame), width=4, depth=0)
    kgan.Sampler(generator, generator.layers[-1].units).export("export")
    asked = [
        ("a && b", ">5,000", ">=31/01/2024"),
        ("=1+1", ">$8,000.00", "01/03/2024..05/03/2024"),
        (" padded", "2000..3,000", ""),
        ("it's", "", "=01/03/2024"),
        ("(empty)", "..2000", ""),
    ]
    with serving(Watch(Path("export"), print)) as root, sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program, args=[ONLY_LOOPBACK]).new_page()
        page.goto(root)
        for number, values in enumerate(asked, 1):
            # As when an address is pasted into the open page.
            state = {f"where.{name}": value for name, value in zip(frame, values, strict=True)}
            page.goto(f"{root}/#{urllib.parse.urlencode(state | {'first': 100 * number})}")
            expect(page.locator("#about")).to_contain_text(f"seeds {number}00", timeout=30_000)
            _, url, _, body = shlex.split(page.text_content("#curl"))
            status, answer = call(url, body.encode())
            assert status == 200, answer
            rows = [
                [row["R_D_unit"], f"${row['price']:,.2f}", f"{pd.Timestamp(row['day']):%d/%m/%Y}"]
                for row in answer["predictions"]
            ]
            assert page.locator("#samples td").all_text_contents() == np.ravel(rows).tolist()
            assert {row[0] for row in rows} == {values[0].replace("(empty)", "")}
        assert max(row["price"] for row in answer["predictions"]) <= 2000
        page.fill("#count", "0")
        page.click("#download")
        expect(page.locator("#error")).to_contain_text("count")
        page.fill("#count", "5")
        expect(page.locator("#error")).to_be_hidden()


@pytest.mark.slow
def test_the_page_shows_and_saves_both_tables_and_says_what_is_wrong():
    program = shutil.which("chromium") or small.missing("Debian's chromium is not installed")
    stored = Path(__file__).parents[1] / "formats/5/calendar"
    with serving(Watch(stored / "export", print)) as root, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=[ONLY_LOOPBACK])
        page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        page.goto(root)
        parents, rows = page.locator("#samples table").nth(0), page.locator("#samples table").nth(1)
        expect(parents.locator("tr")).to_have_count(16, timeout=30_000)
        page.select_option("#suffix", "Excel")
        saved = []
        for button in ("#download", "#download-parents"):
            with page.expect_download() as download:
                page.click(button)
            saved.append(pd.read_excel(download.value.path(), engine="openpyxl"))
        assert rows.locator("tr.first").count() == saved[0]["customer"].nunique()
        assert (
            parents.locator("td:first-child").all_text_contents() == saved[1]["customer"].tolist()
        )
        assert saved[1]["orders"].sum() == len(saved[0]) == rows.locator("tr").count() - 1

        for typed, asked in (("30-40", "age>=30 && age<=40"), ("≥50", "age>=50")):
            page.fill("[name=age]", typed)
            page.press("[name=age]", "Enter")
            expect(page.locator("#curl")).to_contain_text(f'"{asked}"')
        page.click("#copy")
        expect(page.locator("#copy")).to_have_text("Copied")

        page.route("**/page/*.json*", lambda route: route.abort())
        page.fill("#slider", "0.5")
        expect(page.locator("#error")).to_contain_text("does not answer")
        page.unroute("**/page/*.json*")
        expect(page.locator("#error")).to_be_hidden()

        page.fill("[name=age]", ">5kg")
        page.press("[name=age]", "Enter")
        expect(page.locator("#error")).to_contain_text("has no unit")
        expect(page.locator("#error")).to_be_in_viewport()
        expect(page.locator("#samples tr")).to_have_count(0)


@pytest.mark.slow
def test_the_page_draws_signals():
    program = shutil.which("chromium") or small.missing("Debian's chromium is not installed")
    export = Path(__file__).parents[1] / "formats/5/signals/export"
    with serving(Watch(export, print)) as root, sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program, args=[ONLY_LOOPBACK]).new_page()
        page.goto(root)
        expect(page.locator("#samples canvas")).to_have_count(6, timeout=30_000)
        expect(page.locator("#between canvas")).to_be_visible()
        with page.expect_download() as download:
            page.click("#download")
        assert pd.read_csv(download.value.path())["sample"].nunique() == 6
