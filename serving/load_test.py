"""32 clients call `kgan serve` for a minute, with a new version in the middle.

Every answer is checked against `from_seeds`. It needs the `benchmarks` extra.
"""

import argparse
import concurrent.futures
import http.client
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import keras_kgan as kgan

SEEDS = 500


def client(port: int, number: int, end: float, truths: list[np.ndarray]) -> list[tuple]:
    """The seconds of each request, and which version's sample came back: 0 for neither's."""
    connection, results = http.client.HTTPConnection("127.0.0.1", port), []
    for seed in itertools.islice(itertools.cycle(range(SEEDS)), number * 15, None):
        if (start := time.monotonic()) > end:
            break
        connection.request("POST", "/v1/models/model:predict", json.dumps({"instances": [seed]}))
        answer = connection.getresponse()
        body, seconds = answer.read(), time.monotonic() - start
        version = 0
        if answer.status == 200:
            sample = np.array(json.loads(body)["predictions"][0])
            tolerance = 1 if sample.dtype.kind == "i" else 1e-5
            right = [np.abs(sample - truth[seed]).max() <= tolerance for truth in truths]
            version = right.index(True) + 1 if any(right) else 0
        results.append((seconds, version))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs=2, help="two models of one shape: images or points")
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    samplers = [kgan.Sampler.from_preset(model) for model in arguments.models]
    truths = [sampler.from_seeds(range(SEEDS)) for sampler in samplers]
    with tempfile.TemporaryDirectory() as scratch:
        folder = samplers[0].export(Path(scratch, "model")).parent
        second = samplers[1].export(Path(scratch, "next"))
        command = [sys.executable, "-m", "keras_kgan", "serve", folder, "--port", "0"]
        server = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
            end, memory = time.monotonic() + arguments.seconds, []
            with concurrent.futures.ThreadPoolExecutor(32) as pool:
                clients = [pool.submit(client, port, i, end, truths) for i in range(32)]
                for sixth in range(6):
                    time.sleep(arguments.seconds / 6)
                    memory.append(server.memory_info().rss >> 20)
                    if sixth == 2:
                        second.rename(folder / "2")
            alone = np.array(client(port, 0, time.monotonic() + 3, truths))[:, 0]
        finally:
            server.terminate()
            server.wait()
    seconds, versions = np.concatenate([each.result() for each in clients]).T
    wrong, old, new = np.bincount(versions.astype(int), minlength=3)
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.99])
    print(f"{old:,} answers from version 1, {new:,} from version 2, {wrong:,} wrong or failed")
    print(f"{len(seconds) / arguments.seconds:.0f} requests a second")
    print(
        f"latency {median:.0f} ms, 99% within {slow:.0f} ms; {1000 * np.median(alone):.1f} ms alone"
    )
    print(f"the server's memory after each sixth, MiB: {memory}")
    sys.exit(bool(wrong or not old or not new))


if __name__ == "__main__":
    main()
