import json
from pathlib import Path

import keras
import numpy as np
import pytest
import small

import keras_kgan as kgan


def saved():
    sampler = kgan.Sampler(small.generator(jitter=0.1), metadata={"licence": "CC0"})
    sampler.save_to_preset("preset")
    return sampler


def edit(change):
    path = Path("preset/preset.json")
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_a_preset_gives_the_same_samples_and_replaces_the_last():
    saved()
    sampler, loaded = saved(), kgan.Sampler.from_preset("preset")
    np.testing.assert_array_equal(loaded.sample(5, seed=3), sampler.sample(5, seed=3))
    assert loaded.metadata == {"licence": "CC0"}
    assert len(list(Path("preset").iterdir())) == 2


def test_weights_that_were_rounded_take_half_the_room_and_lose_nothing():
    generator = kgan.networks.mlp_generator((2,), width=256)
    sizes = []
    for dtype in ("float32", "float16", "bfloat16"):
        generator.set_weights([each.astype(dtype) for each in generator.get_weights()])
        kgan.Sampler(generator).save_to_preset(dtype)
        loaded = kgan.Sampler.from_preset(dtype).generator
        for one, other in zip(generator.get_weights(), loaded.get_weights(), strict=True):
            np.testing.assert_array_equal(one, other, strict=True)
        sizes.append(next(Path(dtype).glob("*.npz")).stat().st_size)
    assert sizes[1] < 0.55 * sizes[0] and sizes[2] < 0.45 * sizes[0]


def test_code_is_refused_by_name_when_saving():
    class Mine(keras.layers.Identity):
        pass

    for layer in (keras.layers.Lambda(lambda x: x, name="culprit"), Mine(name="culprit")):
        with pytest.raises(ValueError, match="culprit"):
            kgan.Sampler(keras.Sequential([small.generator(), layer])).save_to_preset("preset")
    assert not Path("preset").exists()


@pytest.mark.parametrize(
    "change",
    [
        {"class_name": "Lambda"},
        {"class_name": "TFSMLayer"},
        {"module": "pathlib", "class_name": "Path"},
        {"module": "keras.utils", "class_name": "function", "config": "get_file"},
    ],
)
def test_code_is_refused_when_loading(change):
    saved()
    edit(lambda content: content["generator"]["config"]["layers"][2].update(change))
    with pytest.raises(ValueError, match="holds no code"):
        kgan.Sampler.from_preset("preset")


def test_newer_and_damaged_presets():
    saved()
    next(Path("preset").glob("*.npz")).write_bytes(b"cut")
    with pytest.raises(ValueError, match="damaged"):
        kgan.Sampler.from_preset("preset")
    edit(lambda content: content.update(format_version=99))
    with pytest.raises(ValueError, match="Upgrade"):
        kgan.Sampler.from_preset("preset")


def test_odd_requests():
    sampler = kgan.Sampler(small.generator())
    assert sampler.sample(0).shape == (0, 2)
    for seeds in ([1.5], [2**63], 3, ["7"]):
        with pytest.raises(ValueError, match="seed"):
            sampler.from_seeds(seeds)
    with pytest.raises(ValueError, match="limit"):
        sampler.sample(10**12)
