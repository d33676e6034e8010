import numpy as np
import pytest

from keras_kgan.core.models import muon


@pytest.mark.parametrize("shape", [(3, 3, 8, 16), (16, 200), (24, 24)])
@pytest.mark.parametrize("rank", [1, 100])
def test_a_step_moves_each_singular_value_towards_one(shape, rank):
    random, rows = np.random.default_rng(0), np.prod(shape[:-1])
    matrix = random.normal(size=(rows, rank)) @ random.normal(size=(rank, shape[-1]))
    left, values, right = np.linalg.svd(matrix / np.linalg.norm(matrix), full_matrices=False)
    for _ in range(4):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    expected = 0.2 * max(matrix.shape) ** 0.5 * (left * values) @ right
    found = muon.newton_schulz(matrix.reshape(shape).astype("float32"))
    np.testing.assert_allclose(found, expected.reshape(shape), atol=1e-3)
