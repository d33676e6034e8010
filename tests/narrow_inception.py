"""Seeded random weights with the layers of timm's Inception-v3, each four channels wide."""

import numpy as np

WIDTH, CLASSES = 4, 3
ONE, THREE, FIVE = (1, 1), (3, 3), (5, 5)
ROW, COLUMN, SHORT_ROW, SHORT_COLUMN = (1, 7), (7, 1), (1, 3), (3, 1)
STEM = {"1a_3x3": THREE, "2a_3x3": THREE, "2b_3x3": THREE, "3b_1x1": ONE, "4a_3x3": THREE}
KEPT = {"1x1": [ONE], "_pool": [ONE]}
BLOCKS = {
    "5b 5c 5d": KEPT | {"5x5": [ONE, FIVE], "3x3dbl": [ONE, THREE, THREE]},
    "6a": {"3x3": [THREE], "3x3dbl": [ONE, THREE, THREE]},
    "6b 6c 6d 6e": KEPT | {"7x7": [ONE, ROW, COLUMN], "7x7dbl": [ONE, COLUMN, ROW, COLUMN, ROW]},
    "7a": {"3x3": [ONE, THREE], "7x7x3": [ONE, ROW, COLUMN, THREE]},
    "7b 7c": KEPT | {"3x3": [ONE, "fork"], "3x3dbl": [ONE, THREE, "fork"]},
}


def pictures():
    coarse = np.random.default_rng(0).integers(256, size=(2, 4, 4, 3), dtype=np.uint8)
    coarse[1] //= 3
    return coarse.repeat(3, axis=1).repeat(3, axis=2)


def weights():
    random, found = np.random.default_rng(0), {}

    def add(name, channels, size):
        scale = (2 / (channels * size[0] * size[1])) ** 0.5
        found[f"{name}.conv.weight"] = random.normal(0, scale, (WIDTH, channels, *size))
        found[f"{name}.bn.weight"] = random.uniform(0.4, 0.6, WIDTH)
        found[f"{name}.bn.bias"] = random.uniform(0, 0.2, WIDTH)
        found[f"{name}.bn.running_mean"] = random.normal(0, 0.05, WIDTH)
        found[f"{name}.bn.running_var"] = random.uniform(0.15, 0.3, WIDTH)

    channels = 3
    for name, size in STEM.items():
        add(f"Conv2d_{name}", channels, size)
        channels = WIDTH
    for blocks, branches in BLOCKS.items():
        for block in blocks.split():
            total = 0 if "_pool" in branches else channels
            for branch, sizes in branches.items():
                for number, size in enumerate(sizes, 1):
                    name = f"Mixed_{block}.branch{branch}" + (
                        f"_{number}" if len(sizes) > 1 else ""
                    )
                    if size == "fork":
                        add(f"{name}a", WIDTH, SHORT_ROW)
                        add(f"{name}b", WIDTH, SHORT_COLUMN)
                        total += WIDTH
                    else:
                        add(name, channels if number == 1 else WIDTH, size)
                total += WIDTH
            channels = total
    found["fc.weight"] = random.normal(size=(CLASSES, channels))
    found["fc.bias"] = random.normal(size=CLASSES)
    return {name: values.astype(np.float32) for name, values in found.items()}
