"""Prints samples from TF Serving or `kgan serve`, or saves them as PNG. It needs only Python."""

import argparse
import base64
import json
import sys
import urllib.error
import urllib.request
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="+", type=int)
    parser.add_argument("--url", default="http://127.0.0.1:8501/v1/models/model")
    parser.add_argument("--png", type=Path, metavar="FOLDER", help="for a model of images")
    arguments = parser.parse_args()
    body = {"signature_name": "png" if arguments.png else "", "instances": arguments.seeds}
    try:
        with urllib.request.urlopen(
            f"{arguments.url}:predict", json.dumps(body).encode()
        ) as answer:
            samples = json.load(answer)["predictions"]
    except urllib.error.HTTPError as error:
        sys.exit(json.load(error)["error"])
    for seed, sample in zip(arguments.seeds, samples, strict=True):
        if arguments.png:
            arguments.png.mkdir(parents=True, exist_ok=True)
            (arguments.png / f"seed-{seed}.png").write_bytes(base64.b64decode(sample["b64"]))
        else:
            print(json.dumps(sample))


if __name__ == "__main__":
    main()
