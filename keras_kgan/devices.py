"""What TensorFlow is told about a GPU, and what the user is told of it."""

import contextlib
import functools
import os
import platform
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf


def prepare() -> None:
    """Call it before TensorFlow runs anything."""
    # TF32 keeps ten bits of a product's factors, too few for distances and for samples.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    # By default a process takes all of a GPU's memory, and leaves none for a run beside it.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


@functools.cache
def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def has_xla() -> bool:
    """Apple's GPUs have none."""
    return not (platform.system() == "Darwin" and has_gpu())


def has_fast_bfloat16() -> bool:
    """Whether the work is on a CPU with instructions for it. On others it is slower."""
    flags = Path("/proc/cpuinfo")
    return not has_gpu() and flags.exists() and "avx512_bf16" in flags.read_text()


def compiled(function: Callable) -> Callable:
    """`function` under XLA where there is one. That is decided at the first call."""
    # One function for each set of shapes, since TensorFlow warns of one that is traced often.
    for_shapes = functools.cache(lambda shapes: traced(function, jit_compile=has_xla()))

    def call(*arguments: Any) -> Any:
        shapes = tuple(str(getattr(each, "shape", "")) for each in tf.nest.flatten(arguments))
        return for_shapes(shapes)(*arguments)

    return call


def traced(function: Callable, signature: Any = None, jit_compile: bool = False) -> Any:
    """`tf.function`, without a warning of retracing when many objects each trace their own.

    TensorFlow counts traces by a function's code, and a `partial` has none.
    """
    own = functools.partial(function)
    return tf.function(own, signature, autograph=False, jit_compile=jit_compile or None)


def description(count: int) -> str:
    """The devices that a run uses, in words."""
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        return "the CPU" if count == 1 else f"{count} devices of the CPU"
    name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU")
    return f"the {name}" if count == 1 else f"{count} devices, {name}"


def unused_gpu() -> str | None:
    """The name of an NVIDIA GPU that TensorFlow does not see, unless the user has hidden it."""
    program = shutil.which("nvidia-smi")
    if (
        program is None
        or tf.config.list_physical_devices("GPU")
        or "CUDA_VISIBLE_DEVICES" in os.environ
    ):
        return None
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        command = [program, "--query-gpu=name", "--format=csv,noheader"]
        return subprocess.check_output(command, text=True, timeout=5).partition("\n")[0] or None
    return None
