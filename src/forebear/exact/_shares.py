"""Shares in words that neither round doubt away nor call the rare impossible."""

import numpy as np
from numpy.typing import ArrayLike


def percent(share: float) -> str:
    """A share as a percentage. Only exactly 0 is "0%", and only 1 is "100%".

    >>> [percent(x) for x in (0.4249, 0.0097, 0.9999, 1e-30, 1.0)]
    ['42%', '1.0%', 'over 99.9%', 'under 0.1%', '100%']
    """
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share <= 0.999 else f"{share:.0%}"


def short_of_certain(shares: ArrayLike) -> np.ndarray:
    """The shares kept off 0 and 1, for those that may have got there by underflow or rounding."""
    return np.clip(shares, np.nextafter(0, 1), np.nextafter(1, 0))


def percents(distribution: ArrayLike) -> list[str]:
    """Shares that sum to 1. One is "100%" if and only if the others are 0, whatever the rounding.

    >>> percents([1.0, 1e-30, 0.0])
    ['over 99.9%', 'under 0.1%', '0%']
    """
    possible = np.asarray(distribution) > 0
    shares = possible * (short_of_certain(distribution) if possible.sum() > 1 else 1.0)
    return list(map(percent, shares.tolist()))
