"""The one list of the kinds of data."""

from keras_kgan import _checks
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.images.modality import Pictures
from keras_kgan.modality.base import Modality
from keras_kgan.points.modality import Points
from keras_kgan.signals.modality import Signals
from keras_kgan.tables.modality import Tables
from keras_kgan.tables.private.training import train as train_privately

__all__ = ["ALL", "named", "of", "train_privately"]

# Each is offered the data in this order, so any array that is left is taken for points.
ALL: list[type[Modality]] = [Signals, Tables, Pictures, Points]


def named(name: str) -> type[Modality]:
    classes = {each.name: each for each in ALL}
    return classes[_checks.one_of("data.kind", name, classes)]


def of(units: Codec) -> Modality:
    """The kind of data that these units were made for."""
    return named(units.modality).for_units(units)
