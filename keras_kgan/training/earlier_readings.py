"""Pictures and labels as an earlier release read them, so that its runs go on.

It took files in the order 1, 10, 2, each line of a file for a label as it stood, and at first
`train` and `val` for labels.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.images import folder_labels
from keras_kgan.images.folders import Images
from keras_kgan.modality.examples import Data
from keras_kgan.reading import DataSettings


def matching(data: Data, settings: DataSettings, units: Codec, fingerprint: str) -> Data:
    """The reading of the data that has this fingerprint in these units, or else today's."""
    if not isinstance(data.examples, Images) and settings.labels_file is None:
        return data
    readings = _readings(data, settings)
    return next(
        (each for each in readings if each.in_units(units).fingerprint() == fingerprint), data
    )


def _readings(data: Data, settings: DataSettings) -> Iterator[Data]:
    yield data
    examples, labels = data.examples, [data.labels]
    if isinstance(examples, Images) and examples.names:
        order = np.argsort(examples.names)
        examples = examples.reordered(order)
        labels += [folder_labels.first_folders(examples.names)]
        labels += [] if data.labels is None else [data.labels[order]]
    if isinstance(settings.labels, str) and settings.labels.lower().endswith(
        (".txt", ".csv", ".tsv")
    ):
        text = Path(settings.labels).expanduser().read_text("utf-8-sig", "replace")
        labels += [np.array([*filter(None, map(str.strip, text.splitlines()))][-data.count :])]
    yield from (type(data)(examples, data.units, each) for each in labels)
