"""From seeds to samples, a few at a time."""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks, devices, noise
from keras_kgan.core.layers import label_inputs
from keras_kgan.core.sampling import generation, inspection
from keras_kgan.core.sampling import where as asking
from keras_kgan.core.sampling.codecs import Codec, ScaleCodec
from keras_kgan.core.sampling.labelled import Conditional

_MAX_VALUES = 2**32
MAX_TRUNCATION = 2.0
# A GPU needs so many times more rows in a pass to be kept busy.
_GPU_FACTOR = 16
# Such as `Codec.collect`.
Collect = Callable[[dict[str, np.ndarray], Any], Any]


class SeededSource:
    """What a `Sampler` and an opened export share. A subclass sets the attributes."""

    units: Codec
    _generate: Callable[[np.ndarray], dict[str, tf.Tensor]]
    _generate_given: Callable[[np.ndarray, np.ndarray], dict[str, tf.Tensor]]
    _between: Callable[..., dict[str, tf.Tensor]]
    _truncated_between: Callable[..., dict[str, tf.Tensor]] | None = None
    _between_of_length: Callable[..., dict[str, tf.Tensor]] | None = None

    def sample(
        self,
        n: int,
        seed: int = 0,
        where: Any = None,
        truncation: float = 1.0,
        length: int | None = None,
    ) -> Any:
        """`n` samples in the data's own units. A smaller `n` gives the first of the same ones.

        Args:
            n: How many. For a model of histories, how many subjects.
            seed: Any int64.
            where: What the samples must have: `{"status": "late", "age": (30, 40)}`, in which a
                pair is a range with its ends, or texts such as `["price>5000"]`.
            truncation: For pictures, a factor on the noise, from 0 to 2. Below 1, samples are more
                usual and less varied. At 0 each is the centre of one of the prior's Gaussians.
            length: For signals, how many time steps. By default, as many as in training. A longer
                sample begins as the shorter one does.
        """
        self._check_count(_checks.whole("n", n, low=0))
        seeds = noise.split(_checks.seed(seed), n).numpy()
        return self.from_seeds(seeds, where, truncation, length)

    def from_seeds(
        self,
        seeds: Iterable[int],
        where: Any = None,
        truncation: float = 1.0,
        length: int | None = None,
    ) -> Any:
        """One sample for each int64 seed, the same as an export gives for it."""
        return next(self.truncated(truncation).of_length(length).in_parts([seeds], where))

    def of_length(self, length: int | None) -> "SeededSource":
        """A source of the same generator whose every sample has so many time steps."""
        if length is None:
            return self
        units, between = self.units.of_length(length), self._between_of_length
        assert between is not None
        return _Varied(units, lambda *inputs: between(*inputs, np.int32(length)))

    @property
    def can_truncate(self) -> bool:
        return self._truncated_between is not None

    def truncated(self, truncation: float) -> "SeededSource":
        """A source of the same generator whose every sample has this `truncation`."""
        if _checks.number("truncation", truncation, 0, MAX_TRUNCATION) == 1:
            return self
        if (between := self._truncated_between) is None:
            advice = "Export the generator again." if self.units.has_smooth_latents else ""
            raise ValueError(f"`truncation` is for pictures, and no older export has it. {advice}")

        def with_truncation(first: np.ndarray, *others: np.ndarray) -> dict[str, tf.Tensor]:
            return between(first, *others, np.full(len(first), truncation, np.float32))

        return _Varied(self.units, with_truncation)

    def interpolate(
        self, seeds: Iterable[int], steps: int = 30, where: Any = None, truncation: float = 1.0
    ) -> Any:
        """`steps` samples on the way from each seed to the next, with both ends.

        The ends are the samples of `from_seeds`, and one that two legs share comes once.
        """
        ends = _checked(seeds)
        if len(ends) < 2:
            raise ValueError(f"`interpolate` needs two or more seeds, but got {len(ends)}.")
        count = (len(ends) - 1) * (_checks.whole("steps", steps, 2) - 1) + 1
        self._check_count(count)
        places = np.linspace(0, len(ends) - 1, count)
        legs = np.minimum(places.astype(int), len(ends) - 2)
        return self.truncated(truncation).between(ends[legs], ends[legs + 1], places - legs, where)

    def between(self, first: Any, second: Any, shares: Any, where: Any = None) -> Any:
        """For each pair of seeds, the sample that lies this share of the way."""
        given = self.units.conditions(where) if where else self.units.unasked()
        rows = np.tile(given, (len(shares), 1))
        ends = _checked(first), _checked(second)
        return self.units.collect(
            self._in_chunks(self._between, *ends, np.array(shares, np.float32), rows)
        )

    def in_parts(
        self, parts: Iterable[Iterable[int]], where: Any = None, collect: Collect | None = None
    ) -> Iterator[Any]:
        """`from_seeds` for each list of seeds in turn. IDs are unique over all of them."""
        unasked = where is None or (isinstance(where, dict | list | tuple) and not where)
        given = None if unasked else self.units.conditions(where)
        memory: dict[str, set] = collections.defaultdict(set)
        for seeds in map(_checked, parts):
            self._check_count(len(seeds))
            rows = (
                None if given is None else np.broadcast_to(given, (max(len(seeds), 1), len(given)))
            )
            yield (collect or self.units.collect)(self.decoded(seeds, rows), memory)

    def decoded(self, seeds: np.ndarray, given: np.ndarray | None) -> dict[str, np.ndarray]:
        """An export's outputs for seeds, and for a vector of conditions each."""
        # Some layers fail on an empty batch, so no seeds are answered by running one.
        some = seeds if len(seeds) else np.zeros(1, np.int64)
        if given is None:
            columns = self._in_chunks(self._generate, some)
        else:
            columns = self._in_chunks(self._generate_given, some, given)
        return {name: column[: len(seeds)] for name, column in columns.items()}

    def _rows_at_once(self) -> int:
        rows = self.units.rows_at_once or generation.rows_at_once(self.units.shape)
        return rows * _GPU_FACTOR if devices.gpu() else rows

    def _in_chunks(self, function: Callable, *inputs: np.ndarray) -> dict[str, np.ndarray]:
        rows, count = self._rows_at_once(), len(inputs[0])

        def made(start: int) -> dict[str, tf.Tensor]:
            with asking.plain_errors(start):
                return function(*(each[start : start + rows] for each in inputs))

        first = {name: tensor.numpy() for name, tensor in made(0).items()}
        if count <= rows:
            return first
        columns = {n: np.empty((count, *v.shape[1:]), v.dtype) for n, v in first.items()}

        def keep(start: int) -> None:
            for name, values in (made(start) if start else first).items():
                columns[name][start : start + rows] = values

        # While one chunk's noise and units take a single core, another's layers take the rest.
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(keep, range(0, count, rows)))
        return columns

    def _check_count(self, count: int) -> None:
        most = min(_MAX_VALUES // int(np.prod(self.units.sample_shape)), 2**28)
        if count > most:
            raise ValueError(f"{count:,} samples are too many for one call: the limit is {most:,}.")


class _Varied(SeededSource):
    """Draws each sample as the start of the way from its seed, where an option can be given."""

    def __init__(self, units: Codec, between: Callable) -> None:
        def generate(seeds: np.ndarray, given: np.ndarray | None = None) -> dict[str, tf.Tensor]:
            given = np.tile(units.unasked(), (len(seeds), 1)) if given is None else given
            return between(seeds, seeds, np.zeros(len(seeds), np.float32), given)

        self.units, self._between = units, between
        self._generate = self._generate_given = generate


class GeneratorSource(SeededSource):
    """Samples from a Keras generator. `kgan.Sampler` describes the arguments."""

    def __init__(
        self,
        generator: keras.Model,
        units: Codec | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.generator = generator
        self.units = units or ScaleCodec(inspection.example_shape(generator))
        self.noise_size = generation.latent_size(generator, self.units)
        if label_inputs.takes_label(generator) and not isinstance(self.units, Conditional):
            raise ValueError(
                "A generator of [noise, label] gets its labels from the data. Train it with "
                "`gan.fit(x, y)`, and then take `gan.sampler()`."
            )
        self.metadata = dict(metadata or {})

        def generate(seeds: tf.Tensor, given: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
            latents = noise.normal(seeds, self.noise_size)
            return generation.samples(generator, self.units, latents, given)

        seeds = tf.TensorSpec([None], tf.int64)
        given = tf.TensorSpec([None, self.units.condition_size], tf.float64)
        self._generate = devices.traced(lambda s: generate(s), [seeds])
        self._generate_given = devices.traced(generate, [seeds, given])
        self._between = generation.between(generator, self.units)
        if self.units.has_smooth_latents:
            self._truncated_between = generation.between(generator, self.units, option="truncation")
        if self.units.has_any_length:
            self._between_of_length = generation.between(generator, self.units, option="length")
        latents = tf.TensorSpec([None, self.noise_size])
        from_latents = functools.partial(generation.samples, generator, self.units)
        self._from_latents = devices.traced(from_latents, [latents, given])

    def from_latents(self, latents: Any, where: Any = None) -> Any:
        """One sample for each row of noise, such as `project` or an export's `latents` gives."""
        latents = np.asarray(latents, np.float32)
        if latents.shape[1:] != (self.noise_size,) or not len(latents):
            raise ValueError(
                f"`latents` must have the shape (n, {self.noise_size}), but has {latents.shape}."
            )
        _checks.array(latents, "`latents`")
        self._check_count(len(latents))
        given = self.units.conditions(where) if where else self.units.unasked()
        rows = np.tile(given, (len(latents), 1))
        return self.units.collect(self._in_chunks(self._from_latents, latents, rows))


def _checked(seeds: Iterable[int]) -> np.ndarray:
    if not isinstance(seeds, Iterable):
        raise ValueError(f"`seeds` must be a list of whole numbers, but is {seeds!r}.")
    if isinstance(seeds, np.ndarray) and seeds.dtype == np.int64 and seeds.ndim == 1:
        return seeds
    listed = seeds.numpy() if isinstance(seeds, tf.Tensor) else seeds
    return np.array([_checks.seed(seed) for seed in listed], np.int64)
