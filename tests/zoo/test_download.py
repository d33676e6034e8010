"""Packing a preset, and getting it back from real HTTP servers on loopback."""

import concurrent.futures
import hashlib
import http.server
import json
import threading
import zipfile
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pytest
import small

import keras_kgan as kgan
from keras_kgan.cli.main import run
from keras_kgan.zoo import archive, download


class Files(http.server.BaseHTTPRequestHandler):
    """Serves the folder `site` by file name, with the headers that a Hugging Face hub sends."""

    def do_HEAD(self):
        path = Path("site", self.path.rpartition("/")[2])
        content = path.read_bytes() if path.is_file() else b""
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", len(content))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD()[: self.server.cut])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(Path("keras").absolute()))
    sampler = kgan.Sampler(small.generator(depth=1))
    sampler.save_to_preset("site")
    assert run(["pack", "site", "--out", "site/dots.zip", "--licence", "CC0 <b>"]) == 0
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files)
    server.cut, server.root = None, f"http://127.0.0.1:{server.server_port}"
    server.sha256 = json.loads(Path("site/dots.json").read_text())["presets"][0]["sha256"]
    server.gives = lambda *name: np.allclose(
        kgan.Sampler.from_preset(*name).sample(3), sampler.sample(3)
    )
    server.stop = lambda: (server.shutdown(), server.server_close())
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.stop()


def test_a_failed_download_leaves_nothing_and_the_next_works(site):
    url = f"{site.root}/dots.zip"
    for name, named in [
        ((url,), "needs its SHA-256"),
        ((url, "0" * 64), f"has the SHA-256 {site.sha256}"),
        ((f"{site.root}/absent.zip", site.sha256), "404"),
    ]:
        with pytest.raises(ValueError, match=named):
            site.gives(*name)
    site.cut = 100
    with pytest.raises(ConnectionError, match="Could not download"):
        site.gives(url, site.sha256)
    assert not list(download.cache().iterdir())
    site.cut = None
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(archive.unpacked, [url] * 4, [site.sha256] * 4))
    assert list(download.cache().iterdir()) == [folder]
    assert r"CC0 \<b>" in (folder / "README.md").read_text(encoding="utf-8")
    site.stop()
    assert site.gives(f"{url}#sha256={site.sha256.upper()}")


def test_a_further_catalog_gives_names_also_with_no_network(site, monkeypatch, capsys):
    monkeypatch.setenv("KGAN_CATALOG", f"{site.root}/dots.json")
    assert site.gives("dots")
    site.stop()
    assert site.gives("dots") and run(["list"]) == 0 and "dots" in capsys.readouterr().out
    monkeypatch.setenv("KGAN_CATALOG", "site/dots.json")
    with pytest.raises(ValueError, match="Did you mean 'dots'"):
        site.gives("dotts")
    Path("site/dots.json").write_text('{"format_version": 2}')
    with pytest.raises(ValueError, match="Upgrade"):
        site.gives("dots")


def test_a_hub_repository(site, monkeypatch):
    template = site.root + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", site.root)
    monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    weights = next(Path("site").glob("*.npz"))
    whole = weights.read_bytes()
    weights.write_bytes(b"other")
    with pytest.raises(ValueError, match="another SHA-256"):
        site.gives("hf://owner/dots")
    weights.write_bytes(whole)
    assert site.gives("hf://owner/dots")
    site.stop()
    assert site.gives("hf://owner/dots")


def test_an_archive_stays_in_its_folder_and_its_size(site, monkeypatch):
    assert site.gives("site/dots.zip")
    for name in ("../../outside", "/outside", r"..\outside"):
        with zipfile.ZipFile("bad.zip", "w") as bad:
            bad.write("site/preset.json", "preset.json")
            bad.writestr(name, "x")
        with pytest.raises(ValueError, match="outside its folder"):
            site.gives("bad.zip")
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with zipfile.ZipFile("bad.zip", "w", zipfile.ZIP_DEFLATED) as bad:
        bad.writestr("preset.json", " " * 2000)
    for name in (["bad.zip"], [f"{site.root}/dots.zip", "0" * 64]):
        with pytest.raises(ValueError, match="past the limit"):
            site.gives(*name)
    assert len(list(download.cache().iterdir())) == 1
