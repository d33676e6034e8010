import keras
import numpy as np
import pytest
import reference
import tensorflow as tf

from keras_kgan import kernels

CASES = [
    (kernels.Gaussian(sigma=[1, 2, 3, 4, 8, 2]), reference.gaussian(1, 2, 3, 4, 8, 2)),
    (
        kernels.RationalQuadratic(alpha=[0.5, 1, 3], sigma=2),
        reference.rational_quadratic(0.5, 1, 3, sigma=2),
    ),
    (kernels.Polynomial(gamma=0.5, offset=1, degree=3), lambda a, b: (0.5 * a @ b + 1) ** 3),
    (kernels.Laplacian(sigma=[1, 3]), reference.laplacian(1, 3)),
    (kernels.Linear(), lambda a, b: a @ b),
    (
        kernels.Gaussian(gamma=0.125) + kernels.Linear(),
        lambda a, b: reference.gaussian(2)(a, b) + a @ b,
    ),
]
each_kernel = pytest.mark.parametrize(("kernel", "formula"), CASES, ids=[repr(k) for k, _ in CASES])


def rows(count, width, seed=0):
    return np.random.default_rng(seed).normal(size=(count, width)).astype("float32")


def test_every_kernel_has_a_case():
    assert {type(kernel) for kernel, _ in CASES} == set(kernels.Kernel.__subclasses__())


@each_kernel
@pytest.mark.parametrize("width", [2, 6])
def test_gram_matrix_is_the_formula_also_after_saving(kernel, formula, width):
    x, y = rows(4, width), rows(3, width, 1)
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(kernel))
    np.testing.assert_allclose(copy(x, y), reference.gram(formula, x, y), rtol=1e-4, atol=1e-5)


@each_kernel
def test_closed_form_gradient_is_the_formulas(kernel, formula):
    arrays = [rows(4, 6), rows(3, 6, 1), rows(3, 1, 2)[:, 0]]
    x, y, weights = tensors = [tf.constant(array) for array in arrays]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        value = tf.reduce_sum(tf.sin(kernel.sums.by_row(x, y, weights) / 10))
    for index, gradient in enumerate(tape.gradient(value, tensors)):

        def plain(changed, index=index):
            a, b, w = (changed if i == index else array for i, array in enumerate(arrays))
            return np.sin(reference.gram(formula, a, b) @ w / 10).sum()

        np.testing.assert_allclose(gradient, reference.derivative(plain, arrays[index]), atol=2e-4)


def curvature(function, x):
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            value = tf.reduce_sum(function(x))
        steepness = tf.reduce_sum(inner.gradient(value, x) ** 2)
    return outer.gradient(steepness, x)


@pytest.mark.parametrize("width", [2, 6])
def test_second_derivatives_are_right_also_at_equal_rows(width):
    kernel, y = kernels.Gaussian(sigma=2), rows(3, width)
    x = np.vstack([y[:1], rows(1, width, 1)])

    def plain(a):
        return reference.gram(reference.gaussian(2), a, y).sum()

    expected = reference.derivative(lambda a: (reference.derivative(plain, a) ** 2).sum(), x, 1e-3)
    for function in (
        lambda a: kernel(a, y),
        lambda a: kernel.sums.by_row(a, tf.constant(y), tf.ones(3)),
        lambda a: kernel.sums.across(a, tf.constant(y)),
        lambda a: kernel.sums.across(tf.constant(y), a),
    ):
        np.testing.assert_allclose(curvature(function, tf.constant(x)), expected, atol=1e-4)


def test_tiles_and_halves_give_what_the_whole_matrix_gives():
    kernel, x = kernels.Gaussian(sigma=[2, 4]), tf.constant(rows(2050, 6))

    def tiled(a):
        return tf.cast(kernel.sums.apart(a), tf.float32) / 2050

    def whole(a):
        return tf.reduce_sum(kernel(a, a) * (1 - tf.eye(2050))) / 2050

    np.testing.assert_allclose(tiled(x), whole(x), rtol=1e-5)
    np.testing.assert_allclose(curvature(tiled, x), curvature(whole, x), rtol=1e-3, atol=1e-4)


def test_a_tape_outside_a_graph_gets_the_same_gradients():
    sums, sides = kernels.Gaussian(sigma=2).sums, [tf.constant(rows(4, 6, i)) for i in (0, 1)]

    def total(x, y):
        return sums.across(x, y) + sums.apart(y)

    with tf.GradientTape(persistent=True) as tape:
        tape.watch(sides)
        values = total(*sides), tf.function(total)(*sides)
    np.testing.assert_allclose(*(tape.gradient(value, sides) for value in values), atol=1e-6)


@pytest.mark.parametrize("width", [2, 16])
def test_far_from_the_origin(width):
    x, y = rows(5, width) + 10_000, rows(4, width, 1) + 10_000
    expected = reference.gram(reference.gaussian(3), x, y)
    np.testing.assert_allclose(kernels.Gaussian(sigma=3)(x, y), expected, atol=1e-5)


def test_bad_arguments():
    with pytest.raises(TypeError):
        kernels.Gaussian(1.0)
    with pytest.raises(ValueError, match="not both"):
        kernels.Gaussian(sigma=1, gamma=1)
    for sigma in (0, [], [1, -1], float("nan"), "wide"):
        with pytest.raises(ValueError, match="sigma"):
            kernels.Gaussian(sigma=sigma)
    with pytest.raises(ValueError, match="2 and 3"):
        kernels.Linear()(rows(2, 2), rows(2, 3))
