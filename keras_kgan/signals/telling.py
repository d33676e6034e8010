"""Whether an array of three axes holds signals or grey pictures."""

import numpy as np

from keras_kgan.core.sampling import codecs

_LEAST_LENGTH, _FEW_CHANNELS, _LEAST_SIDE = 8, 16, 4
_LOOKED_AT, _ALIKE = 256, 0.5


def _are_pixels(examples: np.ndarray) -> bool:
    try:
        codecs.infer(examples, None, images=True)
    except ValueError:
        return False
    return True


def _is_smooth_across(examples: np.ndarray) -> bool:
    """Whether neighbouring columns are more alike than any two, as in pictures."""
    examples = examples.astype(float)
    return bool(np.diff(examples, axis=2).var() / 2 < _ALIKE * examples.var(axis=2).mean())


def are_signals(array: np.ndarray, name: str | None) -> bool:
    """Whether it is (n, length, channels). If that cannot be told, it raises an error."""
    if array.ndim != 3 or max(array.shape[1:]) < _LEAST_LENGTH:
        return False
    (length, channels), some = array.shape[1:], array[:: max(len(array) // _LOOKED_AT, 1)]
    if array.dtype in (np.uint8, bool) and min(length, channels) >= 2 * _LEAST_SIDE:
        return False
    if channels < _LEAST_SIDE or 2 * channels <= min(length, 2 * _FEW_CHANNELS - 1):
        return True
    are_pixels, are_like_pictures = _are_pixels(some), length == channels or _is_smooth_across(some)
    is_turned = 2 * length <= min(channels, 2 * _FEW_CHANNELS - 1)
    if are_pixels == are_like_pictures and not is_turned:
        return not are_pixels
    advice = "Pictures in other units than the usual ones also need `data.value_range`."
    if is_turned:
        advice = "Signals have their channels last: save array.transpose(0, 2, 1)."
    raise ValueError(
        f"{name} has the shape {array.shape}, and it cannot be told what it holds. Say so with "
        f"--set data.kind=signals, images or points. {advice}"
    )
