"""Answer TF Serving's REST routes, with a page to look at samples."""

import argparse
import importlib.util
import signal
import sys
import tempfile
from pathlib import Path

from keras_kgan import progress
from keras_kgan.cli import console
from keras_kgan.serving import versions


def configure(parser: argparse.ArgumentParser) -> None:
    console.add_model(parser, ", or an export, whose new versions are taken up")
    parser.add_argument("--name", help="the model's name in the routes (default: its folder's)")
    parser.add_argument("--port", type=int, default=8501, help="default: 8501; 0 takes a free one")
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine alone")


def run(args: argparse.Namespace) -> None:
    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn"))):
        raise ValueError('This needs the `serve` extra. In the checkout: pip install ".[serve]"')
    exported = versions.whole(Path(args.model))
    console.start_tensorflow(None if exported else args.model)
    from keras_kgan.sampler import Sampler
    from keras_kgan.serving import server

    name, folder = server.route_name(args.name, args.model), Path(args.model)
    # Uvicorn passes SIGTERM on once it has stopped, and the scratch folder must still be removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with server.listen(args.host, args.port) as listener, tempfile.TemporaryDirectory() as scratch:
        if not exported:
            with progress.shown("Exporting the model"):
                folder = Sampler.from_preset(args.model).export(scratch)
        server.run(folder, name, listener, console.say)
