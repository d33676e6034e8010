"""Signals, their spectra and their autocorrelations as plots."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from keras_kgan.modality.plots import figure

MOST_CHANNELS, SHOWN = 6, 5
_COLOURS = {"real": "0.45", "generated": "C0"}


def _panels(names: Sequence[str], columns: int) -> tuple[Any, np.ndarray]:
    """A row for each of the first channels. A fixed layout is far quicker than a fitted one."""
    rows = min(len(names), MOST_CHANNELS)
    plot, height = figure(10, 1.3 * rows + 0.8), 1.3 * rows + 0.8
    plot.set_layout_engine("none")
    margins = {"left": 0.1, "right": 0.98, "top": 1 - 0.35 / height, "bottom": 0.5 / height}
    axes = plot.subplots(rows, columns, squeeze=False, gridspec_kw=margins | {"hspace": 0.15})
    for row, name in zip(axes, names, strict=False):
        row[0].set_ylabel(name, parse_math=False)
        for each in row:
            each.tick_params(labelsize=8, labelbottom=row[0] is axes[-1, 0])
    return plot, axes


def lines(names: Sequence[str], generated: np.ndarray, real: np.ndarray | None = None) -> Any:
    """A few samples beside a few real signals, on one scale. Each has its colour in every row."""
    sides = {"generated": generated[:SHOWN]}
    if real is not None:
        sides = {"real": real[:: max(len(real) // SHOWN, 1)][:SHOWN]} | sides
    plot, axes = _panels(names, len(sides))
    for column, (title, signals) in enumerate(sides.items()):
        axes[0, column].set_title(title)
        axes[-1, column].set_xlabel("time step")
        for channel, row in enumerate(axes):
            row[column].plot(signals[..., channel].T, linewidth=0.9)
            if column:
                row[column].sharey(row[0])
                row[0].autoscale()
    return plot


def _power(signals: np.ndarray, taper: Callable = np.hanning, padded: int = 1) -> np.ndarray:
    length = signals.shape[1]
    centred = (signals - signals.mean(axis=1, keepdims=True)) * taper(length)[:, None]
    return np.mean(np.abs(np.fft.rfft(centred, padded * length, axis=1)) ** 2, axis=0) / length


def spectra_and_autocorrelations(
    names: Sequence[str], real: np.ndarray, generated: np.ndarray
) -> Any:
    """Each channel's mean power at each frequency, and its autocorrelation within an example."""
    plot, axes = _panels(names, 2)
    length = real.shape[1]
    for side, every in {"real": real, "generated": generated}.items():
        signals = every[..., :MOST_CHANNELS].astype(float)
        power = _power(signals)[1:]
        covariances = np.fft.irfft(_power(signals, np.ones, 2), axis=0)[: length // 2 + 1]
        correlations = covariances / np.maximum(covariances[0], np.finfo(float).tiny)
        for channel, (left, right) in enumerate(axes):
            left.plot(np.fft.rfftfreq(length)[1:], power[:, channel], color=_COLOURS[side])
            left.set_yscale("log" if power[:, channel].any() else "linear")
            left.minorticks_off()
            right.plot(correlations[:, channel], color=_COLOURS[side], label=side)
    axes[0, 0].set_title("spectrum")
    axes[0, 1].set_title("autocorrelation")
    axes[-1, 0].set_xlabel("cycles a time step")
    axes[-1, 1].set_xlabel("lag")
    axes[0, 1].legend(frameon=False, ncols=2)
    return plot
