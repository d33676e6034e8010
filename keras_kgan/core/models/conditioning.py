"""How a model learns labels."""

import enum
from collections.abc import Iterable

import keras
import numpy as np

from keras_kgan.core.feeding import intake, label_batches, labelling
from keras_kgan.core.layers import map_encoder, prior
from keras_kgan.core.layers.label_inputs import takes_label
from keras_kgan.core.sampling import inspection, labelled
from keras_kgan.core.sampling.codecs import Codec

_GROUPS_IN_A_BATCH = 8


class Conditioning(enum.Enum):
    """What a step does with labels."""

    # Batches have no labels. A prior may still be fitted to each label's codes, between stages.
    NONE = enum.auto()
    # The networks or the first stage take each row's label, and the losses compare all rows.
    INPUT = enum.auto()
    # The losses get the labels too, and compare rows within each. Batches are same-label groups.
    GROUPED = enum.auto()

    def group_size(self, batch_size: int) -> int:
        """The size of each same-label group in a batch."""
        return max(batch_size // _GROUPS_IN_A_BATCH, 2) if self is Conditioning.GROUPED else 1


def of(
    generator: keras.Model, encoder: keras.Model | None, by_kernel: bool, label_shift: float | None
) -> Conditioning:
    """How a GAN of these parts learns labels. `label_shift` is its first stage's, if it has one."""
    has_stage, of_prior = label_shift is not None, prior.labels_of(generator)
    has_labels = bool(of_prior) or takes_label(generator)
    if takes_label(encoder):
        if not has_labels:
            raise ValueError(
                "The encoder takes a label, so the generator must take [noise, label]."
            )
        # After a first stage the prior keeps the labels apart, and such an encoder sees them.
        is_input = has_stage and map_encoder.embeds_labels(encoder)
        return Conditioning.INPUT if is_input else Conditioning.GROUPED
    if has_labels and by_kernel and not (has_stage and of_prior):
        return Conditioning.GROUPED
    if takes_label(generator):
        raise ValueError(
            "The generator takes a label, but nothing in this GAN would teach it one. Use MMDGAN "
            "or OKGAN, or a critic of [example, label]."
        )
    return Conditioning.INPUT if of_prior and label_shift else Conditioning.NONE


def prepare(
    conditioning: Conditioning,
    source: intake.Source,
    generator: keras.Model,
    encoder: keras.Model | None,
    has_stage: bool,
) -> None:
    """Checks that the data has the labels that are needed, and sets a new prior's labels apart."""
    mixture = (prior.parts(generator) or [None])[0]
    # Without a first stage, nothing else would give each label a Gaussian of its own.
    is_blank = mixture and mixture.labels and not (has_stage or mixture.is_fitted())
    if is_blank and conditioning is Conditioning.NONE:
        raise ValueError(
            "This GAN learns a prior's labels only with a `first_stage`. Give it one, or use "
            "MMDGAN or OKGAN."
        )
    are_inputs = (
        conditioning is Conditioning.INPUT or takes_label(generator) or takes_label(encoder)
    )
    if source.labels is None and (is_blank or are_inputs):
        raise ValueError(labelling.MISSING)
    if mixture and is_blank:
        numbers = labelling.numbers(source.every_label(), mixture.labels)
        mixture.separate(np.bincount(numbers, minlength=len(mixture.labels)) / len(numbers))


def with_labels(
    codec: Codec, labels: Iterable[str] | None, generator: keras.Model, encoder: keras.Model | None
) -> Codec:
    """The data's codec, with the labels that this generator can be asked for."""
    if not takes_label(generator):
        return labelled.for_prior(codec, prior.labels_of(generator))
    if not isinstance(codec, labelled.Conditional):
        if labels is None:
            raise ValueError(labelling.MISSING)
        codec = labelled.conditional(codec, *label_batches.numbering(labels))
    inspection.check_label_count(generator, len(codec.labels), "generator")
    inspection.check_label_count(encoder, len(codec.labels), "encoder")
    return codec
