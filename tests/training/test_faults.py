"""A run survives what happens to it."""

import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
import small

import keras_kgan as kgan
from keras_kgan.cli.main import run
from keras_kgan.runs.folder import RunFolder
from keras_kgan.training import timing

COMMAND = ["train", "okgan-ring", *small.TINY_POINTS, "--checkpoint-seconds", "0"]


def train(*more, steps=10, out="run"):
    return run([*COMMAND, "--steps", str(steps), "--out", out, *more])


def newest(folder="run"):
    return max(Path(folder, "checkpoints").glob("[0-9]*.keras"))


def contents(folder="run"):
    kept = [*Path(folder, "preset").iterdir(), *Path(folder, "checkpoints").iterdir()]
    return {path.name: path.read_bytes() for path in kept}


def log(folder):
    return [row | {"seconds": 0} for row in RunFolder(Path(folder)).stats()]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished") / "run"
    assert train(out=str(folder)) == 0
    return folder


@pytest.fixture
def copied(finished):
    shutil.copytree(finished, "run")


def test_a_damaged_checkpoint_gives_way_to_the_one_before(copied, finished, capsys):
    content = bytearray(newest().read_bytes())
    content[len(content) // 2] ^= 1
    newest().write_bytes(content)
    with Path("run/stats.jsonl").open("a") as file:
        file.write('{"step": 1')
    assert train() == 0
    assert "damaged" in capsys.readouterr().err
    assert log("run") == log(finished)
    small.assert_same_variables(*(keras.models.load_model(newest(f)) for f in ("run", finished)))
    for path in Path("run/checkpoints").iterdir():
        path.write_bytes(b"")
    assert train() == 2


def test_more_steps_extend_a_run_with_schedules_held(copied):
    assert train(steps=25) == 0
    gan = keras.models.load_model(newest())
    assert gan.step == 25 and float(gan.critic.classifier.bandwidth.numpy()) == pytest.approx(0.02)
    assert float(gan.optimizer.learning_rate) == pytest.approx(gan.optimizer._learning_rate.end)
    assert len(list(Path("run/checkpoints").iterdir())) == 2
    assert train(steps=15) == 2


def test_a_folder_that_is_not_this_run_is_left_alone(copied, capsys):
    before = contents()
    Path("mine").mkdir()
    Path("mine/thesis.txt").touch()
    assert train(out="mine") == 2
    assert train("--seed", "1") == 2
    assert train("--set", "model.critic.budget=32") == 2
    assert train("--data", "grid") == 2
    other = RunFolder(Path("run"))
    other.claim()
    assert train(steps=20) == 2
    other.release()
    messages = capsys.readouterr().err
    for cause in ("thesis.txt", "`seed` is 0", "budget` is 64", "other data", "Another process"):
        assert cause in messages
    assert contents() == before and len(list(Path("mine").iterdir())) == 1


def test_a_run_that_took_the_free_folder_first_is_left_alone(copied, capsys, monkeypatch):
    before, claim = contents(), RunFolder.claim
    Path("run").rename("other")

    def claim_too_late(self):
        Path("other").rename("run")
        claim(self)

    monkeypatch.setattr(RunFolder, "claim", claim_too_late)
    assert train() == 2
    assert "has begun a run" in capsys.readouterr().err and contents() == before


def test_a_full_disk_spares_the_last_save(copied, capsys, monkeypatch):
    def full(self, *arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents()
    monkeypatch.setattr(zipfile._ZipWriteFile, "write", full)
    assert train(steps=20) == 1
    assert "disk is full" in capsys.readouterr().err
    assert contents() == before


def test_nan_spares_the_last_save(copied, capsys, monkeypatch):
    loss = kgan.models.OKGAN.generator_loss

    def spoiled(self, batch):
        return loss(self, batch) * keras.ops.where(self._steps.value >= 12, np.nan, 1.0)

    before = contents()
    monkeypatch.setattr(kgan.models.OKGAN, "generator_loss", spoiled)
    assert train(steps=20) == 1
    assert "nan at step 13" in capsys.readouterr().err
    assert contents() == before


def test_nothing_of_the_users_is_replaced(copied, capsys):
    with zipfile.ZipFile("mine.zip", "w") as archive:
        archive.writestr("thesis.txt", "")
    assert run(["pack", "run", "--out", "mine.zip"]) == 2
    assert zipfile.ZipFile("mine.zip").namelist() == ["thesis.txt"]
    assert run(["sample", "run", "--n", str(2**31), "--out", "huge.npy"]) == 2
    lines = Path("run/stats.jsonl").read_text().splitlines()
    Path("run/stats.jsonl").write_text("\n".join(["{damaged", *lines, ""]))
    with pytest.warns(UserWarning, match="Line 1 of run/stats.jsonl"):
        assert run(["train", "--out", "run"]) == 0
    before = contents()
    shutil.rmtree("run/checkpoints")
    assert train() == 2 and "--from" in capsys.readouterr().err
    assert all(path.read_bytes() == before[path.name] for path in Path("run/preset").iterdir())


def start(*arguments, **environment):
    return subprocess.Popen(
        [*small.KGAN, *arguments],
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for(pattern, process):
    deadline = time.monotonic() + 200
    while not list(Path().glob(pattern)):
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    "number", small.slow_but([signal.SIGINT, signal.SIGTERM], in_ci=[signal.SIGTERM])
)
def test_a_signal_saves_first(number):
    process = start("train", "okgan-ring", *small.TINY_POINTS, "--steps", "1000000", "--out", "run")
    try:
        while not RunFolder(Path("run")).stats():
            wait_for("run/stats.jsonl", process)
        process.send_signal(number)
        assert "Stopped and saved" in process.communicate(timeout=100)[1]
    finally:
        process.kill()
    assert process.returncode == 128 + number
    assert int(newest().stem) == log("run")[-1]["batches"]


@pytest.mark.parametrize("seconds", [(12, 3, 1), (12, 1, 3), (0.5, 1, 3, 0.2), (1,)])
def test_neither_compiling_nor_one_stall_shortens_a_timed_run(seconds):
    assert timing.call_seconds(np.cumsum([100, *seconds])) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(("seconds_left", "steps"), [(-1, 15), (1e6, 30)])
def test_the_clock_ends_a_timed_run_near_its_plan(seconds_left, steps, monkeypatch, unoptimised):
    def steps_in(*_):
        return 20, time.monotonic() + seconds_left, timing.Pace()

    monkeypatch.setattr(timing, "steps_in", steps_in)
    for _ in range(2):
        assert run([*COMMAND, "--minutes", "1", "--out", "run"]) == 0
        record = RunFolder(Path("run")).record()
        assert (record["steps"], record["run"]["schedule_steps"]) == (steps, 20)
        assert log("run")[-1]["step"] == steps


@pytest.mark.parametrize(
    "recipe",
    small.slow_but(
        ["okgan-pretrained", "mmdgan-pretrained", "okgan-images", "mmdgan-images"],
        in_ci=["okgan-pretrained"],
    ),
)
def test_kills_at_random_moments_change_nothing(recipe):
    script = Path(__file__).parents[2] / "train/checks/kill_and_resume.py"
    command = [sys.executable, script, recipe, "--kills", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.slow
def test_two_workers_outlive_a_kill_and_train_what_one_process_does():
    command = [*COMMAND, "--steps", "40", "--set", "model.generator.batch_norm=true"]
    started = []

    def workers():
        cluster = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}
        for index in range(2):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            started.append(start(*command, "--out", f"worker-{index}", TF_CONFIG=config))
        return started[-2:]

    try:
        chief, other = workers()
        wait_for("worker-0/checkpoints/0*.keras", chief)
        other.kill()
        assert "Lost contact" in chief.communicate(timeout=150)[1]
        assert chief.returncode == 1
        shutil.copytree("worker-0", "two-devices")
        results = [
            (process.communicate(timeout=200)[1], process.returncode) for process in workers()
        ]
        assert [code for _, code in results] == [0, 0], results
        assert "Going on from step" in results[0][0]
        started.append(start(*command, "--out", "two-devices", "--devices", "2"))
        assert run([*command, "--out", "one", "--checkpoint-seconds", "100"]) == 0
        assert "on 2 devices" in started[-1].communicate(timeout=200)[1]
    finally:
        for process in started:
            process.kill()
    assert not Path("worker-1").exists()
    one = keras.models.load_model(newest("one"))
    for folder in ("worker-0", "two-devices"):
        small.assert_same_variables(one, keras.models.load_model(newest(folder)), 2e-3)
        np.testing.assert_allclose(
            *([row["loss"] for row in log(f)] for f in ("one", folder)), atol=1e-5
        )
