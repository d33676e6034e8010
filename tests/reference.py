"""The mathematics in slow, plain NumPy, which shares nothing with the package."""

import numpy as np


def gaussian(*sigmas):
    return lambda a, b: sum(np.exp(-np.sum((a - b) ** 2) / (2 * s**2)) for s in sigmas)


def rational_quadratic(*alphas, sigma=1):
    return lambda a, b: sum((1 + np.sum((a - b) ** 2) / (2 * k * sigma**2)) ** -k for k in alphas)


def gram(kernel, x, y):
    return np.array([[kernel(a, b) for b in np.asarray(y, float)] for a in np.asarray(x, float)])


def squared_mmd(kernel, x, y, unbiased=True):
    def within(rows):
        values = gram(kernel, rows, rows)
        return values[~np.eye(len(rows), dtype=bool)].mean() if unbiased else values.mean()

    return within(x) + within(y) - 2 * gram(kernel, x, y).mean()


def derivative(function, x, step=1e-5):
    """The gradient of a scalar function by central differences."""
    x = np.asarray(x, float)
    steps = step * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([(function(x + h) - function(x - h)) / (2 * step) for h in steps], x.shape)


class Classifier:
    """OKGAN's online classifier as a list of (example, coefficient)."""

    def __init__(self, kernel, budget, step_size, regularization, loss):
        self.kernel, self.budget, self.loss = kernel, budget, loss
        self.step_size, self.regularization = step_size, regularization
        self.kept, self.offset = [], 0.0

    def __call__(self, x):
        return (
            np.array([sum(a * self.kernel(w, row) for w, a in self.kept) for row in x])
            + self.offset
        )

    def update(self, x, labels):
        new = []
        for label, value in zip(labels, self(x), strict=True):
            slope = label * value <= 1 if self.loss == "hinge" else 1 / (1 + np.exp(label * value))
            new.append(self.step_size * label * slope)
        self.kept = [(w, a * (1 - self.step_size * self.regularization)) for w, a in self.kept]
        self.kept = (self.kept + list(zip(x, new, strict=True)))[-self.budget :]
        self.offset += np.mean(new)


def splitmix(seed, index):
    """The stored map from seeds to bits, in Python's own integers."""

    def mix(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    return mix((mix(seed % 2**64) + (index + 1) * 0x9E3779B97F4A7C15) % 2**64)


def normal(seed, index):
    bits = splitmix(seed, index)
    u, v = ((bits >> shift) % 2**23 / 2**23 + 2**-24 for shift in (41, 18))
    return np.sqrt(-2 * np.log(u)) * np.cos(2 * np.pi * v)


def laplacian(*sigmas):
    return lambda a, b: sum(np.exp(-np.sqrt(((a - b) ** 2).sum()) / sigma) for sigma in sigmas)
