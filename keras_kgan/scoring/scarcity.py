"""Finds a kind of example that samples lack, with no labels.

A lost class hardly moves a distance or the recall. So each real example's nearest neighbours among
both sides form a group, and Fisher's exact test asks whether too few of them are samples.
"""

from typing import Any, NamedTuple

import numpy as np

from keras_kgan.scoring.findings import Finding
from keras_kgan.scoring.neighbours import distance_blocks

# How large a group is, as a share of all the examples.
_SIZES = (0.02, 0.04, 0.08)
# Over all the groups that are tried, by Bonferroni's bound.
_FALSE_ALARMS = 0.03
# A group is scarce if it has at most this part of its real share.
_MOST_KEPT = 0.5
# The size of a finding that makes the verdict fair.
_FAIR = 0.3


class Group(NamedTuple):
    """`members` are the indices of its real examples, from its centre outward."""

    members: np.ndarray
    real_share: float
    generated_share: float

    def finding(self, name: str, picture: Any = None) -> Finding:
        shares = f"{self.real_share:.1%} of real ones, {self.generated_share:.1%} of samples"
        return Finding(_FAIR + self.real_share, f"{name} is scarce: {shares}", picture=picture)


def scarcest(real: np.ndarray, generated: np.ndarray) -> Group | None:
    """The group whose lack of samples is most significant, if that of any is."""
    from scipy.stats import hypergeom  # It is slow to import.

    pooled = np.concatenate([real, generated])
    sizes = [max(int(share * len(pooled)), 1) for share in _SIZES]
    # The nearest is the example itself, which is real whatever the samples are.
    blocks = distance_blocks(real, pooled)
    nearest = np.concatenate([block.argsort(axis=1)[:, 1 : max(sizes) + 1] for block in blocks])
    found = []
    for size in sizes:
        samples = (nearest[:, :size] >= len(real)).sum(axis=1)
        fewest, members = int(samples.min()), nearest[samples.argmin(), :size]
        shares = (size - fewest) / len(real), fewest / len(generated)
        group = Group(members[members < len(real)], *shares)
        chance = hypergeom.cdf(fewest, len(pooled) - 1, len(generated), size)
        is_evident = chance * len(real) * len(sizes) < _FALSE_ALARMS
        if is_evident and group.generated_share <= _MOST_KEPT * group.real_share:
            found.append((chance, group))
    return min(found, key=lambda each: each[0])[1] if found else None
