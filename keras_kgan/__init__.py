"""Kernel GANs for Keras: MMD GAN and OKGAN, from your data to a served generator."""

import os as _os
import platform as _platform
import sys as _sys
from importlib import metadata as _metadata
from pathlib import Path as _Path

__version__ = _metadata.version("keras-kgan")
__all__ = [
    "Sampler",
    "callbacks",
    "data",
    "evaluate",
    "kernels",
    "layers",
    "losses",
    "metrics",
    "models",
    "networks",
    "train",
]


def _is_command_line() -> bool:
    program = _sys.argv[0] if _sys.argv else ""
    if program == "-m":
        return _sys.orig_argv[-len(_sys.argv)] in ("keras_kgan", "-mkeras_kgan")
    return _Path(program).name in ("kgan", "kgan.exe")


# TensorFlow uses oneDNN by itself only on newer x86 CPUs. On older ones too it nearly halves the
# time of a step on pictures. TensorFlow reads this when it is imported.
if (
    "tensorflow" not in _sys.modules
    and _platform.machine() == "x86_64"
    and _sys.platform == "linux"
):
    _os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

# Importing the package must register its classes for `keras.models.load_model`, and that
# imports TensorFlow. The command line waits until a command needs it, so that --help is instant.
if not _is_command_line():
    from keras_kgan import callbacks, data, kernels, layers, losses, metrics, models, networks
    from keras_kgan.reports.evaluation import evaluate
    from keras_kgan.sampler import Sampler
    from keras_kgan.training.api import train
