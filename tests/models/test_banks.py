"""The two GANs against a bank of real features."""

import keras
import numpy as np
import pytest
import scipy.special
import small
import tensorflow as tf

import keras_kgan as kgan
from keras_kgan.core.layers.feature_bank import BankEncoder, FeatureBank
from keras_kgan.core.layers.map_encoder import MapRoles
from keras_kgan.core.losses import saturation
from keras_kgan.core.models import bank_mmdgan, bank_okgan
from keras_kgan.images.networks import (
    modulated,
    pixel_maps,
    pretrained_weights,
    resizing,
    transformers,
)
from keras_kgan.training import strategies

KERNEL = kgan.kernels.Laplacian(sigma=0.4)
METHODS = ["mmdgan", "okgan"]


@keras.saving.register_keras_serializable("tests")
class PlainMaps(BankEncoder):
    """An example as its own frozen map, and one learned map."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.head = keras.layers.Dense(2)
        self.head.build((None, 2))
        self.roles, self.guided = MapRoles([1.0, 0.1], [False, True]), [True]
        self.built = True

    def frozen_maps(self, examples, seeds):
        return [examples]

    def learned_maps(self, frozen, labels):
        return [self.head(frozen[0])]


def model(method, generator, encoder, rate=0.01, **options):
    if method == "mmdgan":
        gan = kgan.models.BankMMDGAN(generator, kgan.losses.MMDLoss(KERNEL, encoder), **options)
    else:
        gan = kgan.models.BankOKGAN(generator, encoder, kernel=KERNEL, **options)
    gan.compile(keras.optimizers.Adam(kgan.models.Ramp(rate, rate / 50, 600), 0.5))
    return gan


def of_points(method, **options):
    keras.utils.set_random_seed(0)
    generator = kgan.networks.with_prior(small.own_network(4, 2), 2, ["left", "right"])
    # As a first stage leaves it: each label has codes of its own.
    labels = np.arange(400) % 2
    codes = np.random.default_rng(0).normal(2 * labels[:, None] - 1, 0.2, size=(400, 4))
    generator.layers[-2].fit(codes, labels, np.array([0.5, 0.5]))
    options = {"real_rows": 32, "value_range": (-1, 1), "average": 0.8} | options
    return model(method, generator, PlainMaps(), **options)


def two_blobs():
    labels = np.array(["left", "right"] * 100)
    centres = np.where(labels == "left", -0.5, 0.5)[:, None]
    return (centres + 0.1 * np.random.default_rng(0).normal(size=(200, 2))).astype("f4"), labels


def kernel_of(x, keys, counted):
    """The Laplacian at each position, in units of the counted pairs' mean distance."""
    distances = np.linalg.norm(x[:, None] - keys, axis=-1)
    return np.exp(-np.hypot(distances / distances[counted].mean(), 0.02) / 0.4)


def test_the_generators_gradient_is_that_of_the_weighted_mmd():
    x, y = np.split(np.random.default_rng(0).normal(size=(10, 3, 5)).astype("f4"), [4])
    weights, others = np.array([0.5, 0.4, 0.3, 0.2, -0.2, -0.2], "f4"), ~np.eye(4, 10, dtype=bool)
    unit = np.linalg.norm(x[:, None] - np.concatenate([x, y]), axis=-1)[others].mean()

    def mmd(x):
        def k(a, b):
            return np.exp(
                -np.hypot(np.linalg.norm(a[:, None] - b, axis=-1) / unit, 0.02) / 0.4
            ).mean(2)

        within = sum(k(side, side)[others[:, :4]].mean() for side in (x, y[:4]))
        return within - 2 * (k(x, y) @ weights).mean()

    value, gradient = bank_mmdgan._for_generator(KERNEL.terms(), *map(tf.constant, (x, y, weights)))
    assert float(value) == pytest.approx(mmd(x), abs=1e-5)
    steps = 1e-5 * np.eye(x.size).reshape(-1, *x.shape)
    expected = np.array([mmd(x + step) - mmd(x - step) for step in steps])
    found = gradient.numpy().ravel()
    np.testing.assert_allclose(found / np.std(found), expected / np.std(expected), atol=2e-3)


def test_the_classifiers_coefficients_follow_the_logistic_rule():
    random = np.random.default_rng(0)
    keys, alphas = random.normal(size=(9, 2, 5)).astype("f4"), random.uniform(size=6).astype("f4")
    keys[:3] += 3
    others = ~np.eye(6, 9, dtype=bool)
    k = kernel_of(keys[:6], keys, others).mean(2)
    f = np.array(
        [
            np.average(k[i, 3:], weights=alphas * others[i, 3:]) - k[i, :3][others[i, :3]].mean()
            for i in range(6)
        ]
    )
    margins = np.repeat([-1, 1], 3) * (f - f.mean()) / f.std()
    sides = map(tf.constant, (keys[:3], keys[3:], alphas))
    found = bank_okgan._new_coefficients(KERNEL.terms(), *sides)
    assert margins.mean() > 0.2
    np.testing.assert_allclose(found, 1 / (1 + np.exp(margins * margins.mean())), atol=1e-3)


@pytest.mark.parametrize("gap", [0.3, 0.6])
def test_the_coefficients_leave_a_small_gap_between_the_sides_its_sign(gap):
    made, real = np.random.default_rng(0).normal(size=(2, 200, 1)).astype("f4")
    made += real.mean() - made.mean() - gap
    sides = map(tf.constant, (made, real, np.ones(200, "f4")))
    betas, alphas = np.split(bank_okgan._new_coefficients(KERNEL.terms(), *sides), 2)
    assert np.average(made[:, 0], weights=betas) < np.average(real[:, 0], weights=alphas)


def test_a_step_sees_one_common_label_or_the_rare_ones_together():
    labels = np.repeat(range(5), [200, 100, 30, 30, 30])
    bank = FeatureBank(PlainMaps(), (2,), size=390, most_bytes=2**20)
    bank.fill(np.stack([labels, labels], 1).astype("f4"), labels, tf.constant, 16, seed=0)
    seen = []
    for step in range(39):
        drawn = bank.draw(tf.constant(step), tf.constant(step, tf.int64), 40, 8)
        assert len(set(drawn.rows[:40].numpy())) == 40 and drawn.is_own.numpy().sum() == 40
        np.testing.assert_array_equal(bank.frozen_maps([drawn.rows])[0][:, 0], drawn.labels)
        seen.append(tuple(np.unique(drawn.labels[:40])))
    counts = [seen.count(group) for group in ((0,), (1,), (2, 3, 4))]
    np.testing.assert_allclose(counts, [20, 10, 9], atol=1)


def test_the_bank_keeps_within_its_cap():
    gan = of_points("mmdgan", bank_gib=400 / 2**30)
    gan.adopt(gan._feeder(gan._training_source(*two_blobs())).units)
    gan.prepare(*two_blobs())
    assert len(gan.features.summaries()[0]) * gan.features.row_bytes == 400


@pytest.mark.parametrize("method", small.slow_but(METHODS))
def test_each_label_is_learned_and_a_saved_model_goes_on_alike(method, unoptimised):
    gan, data = of_points(method, guidance=0.1), two_blobs()
    gan.fit(*data, batch_size=16, steps_per_epoch=600, verbose=0)
    for label, centre in (("left", -0.5), ("right", 0.5)):
        samples = gan.sample(200, where={"label": label})
        np.testing.assert_allclose(samples.mean(0), centre, atol=0.06)
        np.testing.assert_allclose(samples.std(0), 0.1, atol=0.04)
    gan.save("gan.keras")
    loaded = keras.models.load_model("gan.keras")
    for each in (gan, loaded):
        each.fit(*data, batch_size=16, steps_per_epoch=3, verbose=0)
    small.assert_same_variables(gan, loaded)


@pytest.mark.parametrize("method", small.slow_but(METHODS, in_ci=["okgan"]))
def test_two_devices_train_what_one_does(method, unoptimised):
    one = of_points(method, guidance=0.5)
    with strategies.choose(2).scope():
        two = of_points(method, guidance=0.5)
    for gan in (one, two):
        gan.fit(*two_blobs(), batch_size=8, steps_per_epoch=3, verbose=0)
    for a, b in zip(one.generator.weights, two.generator.weights, strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), atol=1e-3)


def test_a_tanh_has_its_least_slope_but_pulls_no_value_beyond_its_ends():
    logits = np.array([0.2, 2, -2, 5, -5, 5, -5, 20], "f4")
    pulls = np.array([1, 1, 1, 1, -1, -1, 1, 1])
    with tf.GradientTape() as tape:
        tape.watch(inputs := tf.constant(logits))
        samples = saturation.with_least_slope(tf.tanh(inputs), 0.3)
        loss = tf.reduce_sum(samples * pulls)
    slopes = 1 - np.tanh(logits.astype(float)) ** 2
    # Two are at the ends and pulled further out, and the last is too far out for float32.
    slopes[:-3] = np.maximum(slopes[:-3], 0.3)
    np.testing.assert_allclose(samples, np.tanh(logits), rtol=1e-6)
    np.testing.assert_allclose(tape.gradient(loss, inputs), slopes * pulls, rtol=0.01, atol=1e-6)


def test_a_white_ground_is_plain_and_an_opaque_alpha_channel_is_not():
    pictures = np.random.default_rng(0).uniform(-1, 1, (8, 8, 8, 4))
    pictures[..., 3] = 1
    assert not saturation.has_plain_ground(pictures)
    pictures[:, :2] = 1
    assert saturation.has_plain_ground(pictures)


@pytest.mark.parametrize(
    ("activation", "start", "contrast", "gain"),
    [("tanh", 2.5, 1, 11.3), ("tanh", 2.5, 2, 1), (None, 0.99, 1, 1)],
)
def test_a_step_takes_the_least_slope_only_through_a_tanh_and_off_a_plain_ground(
    activation, start, contrast, gain, unoptimised
):
    """At 2.5 the tanh's slope is 0.0266, which is 11.3 times less than 0.3."""
    data = np.clip(contrast * two_blobs()[0], -1, 1)

    def first_step(least_slope):
        last = keras.layers.Dense(2, activation)
        generator = keras.Sequential([keras.Input((2,)), last])
        last.set_weights([0.001 * np.eye(2), np.full(2, start)])
        options = {"real_rows": 32, "value_range": (-1, 1), "least_slope": least_slope}
        keras.utils.set_random_seed(0)
        gan = model("mmdgan", generator, PlainMaps(), **options)
        gan.compile(keras.optimizers.SGD(1.0))
        gan.fit(data, batch_size=16, steps_per_epoch=1, verbose=0)
        return last.bias.numpy() - start

    np.testing.assert_allclose(first_step(0.3) / first_step(0.0), gain, rtol=0.02)


def test_a_matched_prior_draws_only_what_is_like_the_data():
    decoder = keras.Sequential(
        [keras.Input((2,)), keras.layers.Dense(2, kernel_initializer="identity")]
    )
    generator, (points, labels) = kgan.networks.with_prior(decoder, 2), two_blobs()
    generator.layers[1].fit(points, blur=0.01)
    gan = model("mmdgan", generator, PlainMaps(), real_rows=8, match_prior=True)
    assert 0.3 < (gan.sample(200)[:, 0] > 0).mean() < 0.7
    gan._feeder(gan._training_source(points, None))
    gan.prepare(points[labels == "right"])
    assert (gan.sample(200)[:, 0] > 0).all()


def test_resizing_is_tensorflows_and_a_shift_wipes_out_a_checkerboard():
    pictures = tf.constant(np.random.default_rng(0).normal(size=(8, 12, 16, 3)), tf.float32)
    for size in ((24, 32), (6, 4)):
        expected = tf.image.resize(pictures, size, antialias=True)
        np.testing.assert_allclose(resizing.resized(pictures, *size), expected, atol=1e-5)
    rows, columns = np.indices((12, 16))
    ramp = np.tile((columns + (-1.0) ** (rows + columns))[..., None], (32, 1, 1, 1))
    moved = resizing.shifted(tf.constant(ramp, tf.float32), 12, 16, tf.range(32, dtype=tf.int64))
    shifts = (moved.numpy()[..., 0] - columns)[:, 2:-2, 2:-2]
    assert np.ptp(shifts, axis=(1, 2)).max() < 1e-4
    assert set(shifts[:, 0, 0].round(2)) == {-1.5, -0.5, 0.5, 1.5}


def test_the_palette_is_a_soft_histogram():
    picture = np.random.default_rng(0).uniform(-1, 1, (1, 16, 16, 3)).astype("f4")
    nearness = np.exp(-8 * (picture.reshape(-1, 3, 1) - np.linspace(-1, 1, 5)) ** 2)
    shares = (nearness / nearness.sum(2, keepdims=True)).transpose(1, 0, 2)
    expected = np.sqrt(np.einsum("pr,pg,pb->rgb", *shares).ravel() / 256 + 1e-3)
    np.testing.assert_allclose(pixel_maps.palette(tf.constant(picture))[0], expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(3, 5, 1), (20, 250, 4), (256, 256, 3)])
def test_the_maps_of_any_picture_are_as_small_as_those_of_64_pixels(shape):
    def size(shape):
        encoder = kgan.networks.PictureMaps(shape, network=None, transformer_stages=0)
        found = encoder(np.zeros((1, *shape), "f4"))
        assert len(found) == len(encoder(keras.Input(shape))) == len(encoder.roles.weights)
        return sum(np.prod(each.shape) for each in found)

    assert size(shape) < 1.6 * size((64, 64, 3))


def test_only_the_crop_sees_a_checkerboard_so_its_maps_count_most():
    encoder = kgan.networks.PictureMaps((128, 128, 3), network=None, transformer_stages=0)
    flat = np.zeros((1, 128, 128, 3), "f4")
    checkerboard = flat + np.where(np.indices((128, 128, 1)).sum(0) % 2, 0.1, -0.1).astype("f4")
    pairs = zip(encoder(flat), encoder(checkerboard), strict=True)
    sees = np.array([np.median(np.abs(one - other)) > 0.01 for one, other in pairs])
    weights = np.array(encoder.roles.weights)
    assert sees.tolist() == [False] * 4 + [True] * 2
    assert weights[sees].min() > weights[~sees].max()


def test_a_grown_generator_begins_with_what_it_drew():
    generator = kgan.networks.modulated_generator((8, 8, 3), code_size=4, width=4, components=2)
    noise = np.random.default_rng(0).normal(size=(4, generator.input_shape[1])).astype("f4")
    expected = tf.image.resize(generator(noise), (20, 24))
    np.testing.assert_allclose(modulated.grown(generator, (20, 24, 3))(noise), expected, atol=0.1)


@pytest.mark.slow
def test_dinos_first_stage_is_that_of_a_plain_transformer():
    weights = pretrained_weights.load(pretrained_weights.VIT)
    picture = np.random.default_rng(0).normal(size=(224, 224, 3)).astype("f4")

    def dense(x, name):
        kernel = weights[f"{name}.weight"]
        return x @ kernel.reshape(len(kernel), -1).T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    patches = picture.reshape(14, 16, 14, 16, 3).transpose(0, 2, 4, 1, 3).reshape(196, -1)
    x = np.concatenate([weights["cls_token"][0], dense(patches, "patch_embed.proj")])
    x += weights["pos_embed"][0]
    for block in ("blocks.0", "blocks.1", "blocks.2"):
        three = dense(norm(x, f"{block}.norm1"), f"{block}.attn.qkv")
        query, key, value = three.reshape(-1, 3, 6, 64).transpose(1, 2, 0, 3)
        mixed = scipy.special.softmax(query @ key.mT / 8, axis=2) @ value
        x += dense(mixed.transpose(1, 0, 2).reshape(-1, 384), f"{block}.attn.proj")
        hidden = dense(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        x += dense(hidden * scipy.special.ndtr(hidden), f"{block}.mlp.fc2")
    (found,) = transformers.Dino(weights, 1, tf.float32)(tf.constant(picture[None]))
    np.testing.assert_allclose(found[0], norm(x, "norm"), atol=2e-3)


def test_the_anchor_keeps_the_autoencoders_loss():
    keras.utils.set_random_seed(0)
    generator = kgan.networks.with_prior(small.own_network(2, 2), 2)
    real, seed = tf.constant(two_blobs()[0]), tf.constant(0, tf.int64)
    stage = kgan.models.Autoencoding(small.own_network(2, 2), 9, blur=1e-6, anchor=0.25)
    stage.moments.assign([[0, 0], [1, 1]])
    error = np.abs(generator.layers[-1](stage.encoder(real)) - real).mean()
    assert float(stage.anchor_loss(generator, real, seed)) == pytest.approx(error / 4, rel=1e-3)
