"""What can be checked of the GPU path without a GPU."""

import os
from pathlib import Path

import pytest
import tensorflow as tf

from keras_kgan import devices
from keras_kgan.cli.main import run


def test_products_are_true_float32_and_memory_is_taken_as_needed():
    assert not tf.config.experimental.tensor_float_32_execution_enabled()
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"


def test_a_run_names_its_device_and_a_gpu_that_it_does_not_see(monkeypatch, capsys):
    Path("nvidia-smi").write_text("#!/bin/sh\necho Tesla T4\n")
    Path("nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if devices.has_gpu():
        pytest.skip("this machine's GPU is seen")
    assert run(["train", "okgan-ring", "--out", "run", "--dry-run"]) == 0
    said = capsys.readouterr().err
    assert "on the CPU" in said and "does not see the Tesla T4" in said


def test_kernels_do_without_xla_on_apples_gpus(monkeypatch):
    def graph():
        outer = tf.function(devices.compiled(tf.square))
        return str(outer.get_concrete_function(tf.ones(2)).graph.as_graph_def())

    assert "_XlaMustCompile" in graph()
    monkeypatch.setattr(devices.platform, "system", lambda: "Darwin")
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    assert "b: true" not in graph().partition("_XlaMustCompile")[2][:60]
