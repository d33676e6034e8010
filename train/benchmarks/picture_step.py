"""Times a picture recipe's last-stage step beside its convolutions and matrix products alone.

Those are read from the step's own graph, and run on random values of the same shapes.
The arguments are recipes, by default the two pretrained ones.
"""

import time
from collections.abc import Callable
from unittest import mock

import numpy as np
import tensorflow as tf

from keras_kgan import devices, sources
from keras_kgan.core.models import muon
from keras_kgan.core.models.schedules import Update
from keras_kgan.models import GAN
from keras_kgan.reading import DataSettings
from keras_kgan.recipes import schema
from keras_kgan.training import parts
from train.benchmarks import common

PRODUCTS = {"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter", "MatMul", "BatchMatMulV2"}
SHAPES = {"grey 28×28": (28, 28, 1)} | {f"{n}×{n}": (n, n, 3) for n in (64, 256)}


def last_stage(name: str, shape: tuple[int, ...]) -> Callable[[], None]:
    images = np.random.default_rng(0).integers(256, size=(64, *shape), dtype=np.uint8)
    recipe = schema.load(name, job=schema.Job(300, True) if shape[2] == 3 else schema.Job())
    gan: GAN = parts.build(recipe, sources.load(DataSettings(), images), 1000)[0]
    gan.prepare(images)
    real, seed = gan.units.encode(images[: recipe.batch_size]), tf.Variable(0, dtype=tf.int64)
    real, everyone = tf.Variable(real), Update.CLASSIFIER | Update.CRITIC | Update.GENERATOR
    update = gan._update  # noqa: SLF001
    return tf.function(lambda: update(everyone, real.value(), seed.value()), autograph=False)


def products_alone(name: str, shape: tuple[int, ...]) -> Callable[[], list[tf.Tensor]]:
    # Without XLA's functions, all the products are in one graph.
    with (
        mock.patch.object(devices, "traced", lambda function, **_: function),
        mock.patch.object(muon, "_orthogonal", muon.newton_schulz),
    ):
        graph = last_stage(name, shape).get_concrete_function().graph
    needed, waiting = set(), [op for op in graph.get_operations() if op.type.startswith("Assign")]
    while waiting:
        if (op := waiting.pop()) not in needed:
            needed.add(op)
            waiting += [each.op for each in op.inputs]
    calls = []
    for op in (op for op in graph.get_operations() if op in needed and op.type in PRODUCTS):
        inputs = {}
        for argument, tensor in zip(op.op_def.input_arg, op.inputs, strict=True):
            if tensor.dtype.is_floating:
                inputs[argument.name] = tf.Variable(
                    tf.random.normal(tensor.shape, dtype=tensor.dtype)
                )
            else:
                inputs[argument.name] = op.outputs[0].shape.as_list()
        settings = {
            each.name: op.get_attr(each.name) for each in op.op_def.attr if each.name != "T"
        }
        calls.append((getattr(tf.raw_ops, op.type), inputs | settings))
    return tf.function(lambda: [call(**arguments) for call, arguments in calls], autograph=False)


def milliseconds(function: Callable[[], object], repeats: int = 9) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def main(*recipes: str) -> None:
    names = recipes or ("mmdgan-pretrained", "okgan-pretrained")
    cases = [(name, label) for name in names for label in SHAPES]
    alone = [milliseconds(products_alone(name, SHAPES[label])) for name, label in cases]
    print("| recipe | pictures | step, ms | products alone, ms | ratio |\n" + "|---" * 5 + "|")
    for (name, label), least in zip(cases, alone, strict=True):
        step = milliseconds(last_stage(name, SHAPES[label]))
        print(f"| {name} | {label} | {step:.0f} | {least:.0f} | {step / least:.2f} |", flush=True)


if __name__ == "__main__":
    common.run(main)
