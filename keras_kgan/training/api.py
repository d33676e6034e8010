"""`kgan.train`: the command, from Python."""

import contextlib
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from keras_kgan import modalities
from keras_kgan._files import PathLike
from keras_kgan.runs.request import Request
from keras_kgan.sampler import Sampler
from keras_kgan.training import runner


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def train(
    data: Any,
    recipe: str | None = None,
    out: PathLike | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    labels: Any = None,
    rules: Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    start: PathLike | None = None,
    subject: str | int | None = None,
    order: str | int | None = None,
    parent: Any = None,
    epsilon: float | None = None,
    delta: float | None = None,
    devices: int = 1,
    window: int | None = None,
) -> Sampler:
    """Trains a generator as `kgan train` does, and returns it. Progress goes to standard error.

    Args:
        data: A DataFrame, an array, a `tf.data.Dataset`, or anything that `--data` takes.
        recipe: A recipe's name or file. By default the data decides.
        out: A run folder, in which the same call goes on. Without one nothing is left behind.
        minutes: How long to train.
        steps: Or how many steps. With neither, a table trains until it stops improving.
        seed: Fixes all that is random, but for the noise of `epsilon`.
        labels: A label for each picture or signal, or a file of them. With a `window`, a column.
        rules: What must hold in every row, such as `["end > start"]`.
        settings: What `--set` takes, such as `{"data.size": 32}`.
        start: A preset or run folder whose generator is trained further, as with `--from`.
        subject: The column that says whom rows are about. A sample is then a whole history.
        order: The column that a subject's rows are in the order of.
        parent: The subjects' own table, as a DataFrame or a file, with the `subject`'s column.
        epsilon: Makes a table's generator differentially private. Each call without the same `out`
            spends it again. With a `subject` the unit is a person, and samples are single rows.
        delta: Of that guarantee. The default is 1e-7.
        devices: How many GPUs to use, or logical CPU devices if there is no GPU.
        window: Reads a table as a series, and learns it from stretches of so many time steps.
            `order` is then its clock, and `subject` tells its recordings apart.

    Example:
    >>> import pandas as pd
    >>> pets = pd.DataFrame({"pet": ["cat", "dog"] * 10, "kg": np.linspace(4, 20, 20)})
    >>> kgan.train(pets, steps=20).sample(3).shape
    (3, 2)
    """
    started, named = time.monotonic(), isinstance(data, str | os.PathLike)
    if minutes is not None and steps is not None:
        raise ValueError("Give `minutes` or `steps`, not both.")
    if data is None:
        raise ValueError("There is no data: `data` is None.")
    with contextlib.ExitStack() as stack:
        request = Request(
            out=Path(out or stack.enter_context(tempfile.TemporaryDirectory())).expanduser(),
            recipe=recipe and os.fspath(recipe),
            data=os.fspath(data) if named else f"memory:{type(data).__name__}",
            examples=None if named else data,
            labels=os.fspath(labels) if isinstance(labels, str | os.PathLike) else None,
            given_labels=None if isinstance(labels, str | os.PathLike) else labels,
            start=None if start is None else os.fspath(start),
            subject=subject,
            order=order,
            window=window,
            parent=os.fspath(parent) if isinstance(parent, str | os.PathLike) else None,
            given_parent=None if isinstance(parent, str | os.PathLike) else parent,
            epsilon=epsilon,
            delta=delta,
            devices=devices,
            steps=steps,
            minutes=minutes,
            seed=seed or None,
            rules=[rules] if isinstance(rules, str) else rules or (),
            settings=[f"{key}={json.dumps(value)}" for key, value in (settings or {}).items()],
        )
        if request.is_private():
            modalities.train_privately(request, _say)
            return Sampler.from_preset(request.out)
        try:
            plan = runner.train(request, _say, started)
        except runner.Stopped as stop:
            # The run is saved, and the signal now does what it would have done.
            signal.raise_signal(stop.args[1])
            raise
        sampler = Sampler.from_preset(request.out)
    sampler.training_data = plan.data
    return sampler
