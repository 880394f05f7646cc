"""Which of the wall's pixels are muscle alone, and which are mixed with the blood or fat beside it.

A pixel's own T1 never decides, since a scar would then be left out.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from t1moco.analysis.polar import Ring
from t1moco.analysis.regions import around, signed_distance_mm

_BLOOD_REACH_MM, _FAT_REACH_MM = 3.2, 4.0  # into the wall; chemical shift takes fat further
_STEEPEST = 0.04  # the share by which pure wall's T1 may change in a millimetre across it
_BEYOND_NOISE = 1.5  # about 2.7 SD of the median of five steps
_WORST_MISFIT = 2.5  # times that of the wall's middle
_ACROSS_MM, _ALONG_MM = 1.2, np.linspace(-4, 4, 5)
_SMOOTHING_MM = 1.5


class Purity(NamedTuple):
    """Masks (y, x)."""

    measured: np.ndarray
    """The pure pixels within the border offset and, where the wall has none, the least mixed."""
    mixed: np.ndarray
    """Those least mixed ones."""


def pure_wall(t1: np.ndarray, r2: np.ndarray | None, ring: Ring, offset_percent: float) -> Purity:
    """Near a border, a pixel is mixed if T1 slopes steeply across the wall there, or if its curve fits poorly."""
    box = around(ring.whole, 3)
    wall, spacing = ring.wall[box], np.array(ring.pixel_mm[::-1])
    endo, epi = (signed_distance_mm(each[box], ring.pixel_mm) for each in (ring.pool, ~ring.whole))
    band = wall & (np.minimum(endo, epi) >= offset_percent / 100 * (endo + epi))
    measured, mixed = np.zeros_like(ring.wall), np.zeros_like(ring.wall)
    if not band.any():
        return Purity(measured, mixed)

    pixels = np.argwhere(band).T
    outward = np.array(np.gradient(ndimage.gaussian_filter(endo - epi, _SMOOTHING_MM / spacing), *spacing))[:, band]
    outward /= np.linalg.norm(outward, axis=0) + 1e-9
    along = np.array([outward[1], -outward[0]])

    def beside(image: np.ndarray, across_mm: float, along_mm: float = 0, order: int = 1) -> np.ndarray:
        places = pixels + (across_mm * outward + along_mm * along) / spacing[:, None]
        return ndimage.map_coordinates(image, places, order=order, mode="nearest")

    near_blood, near_fat = endo[band] < _BLOOD_REACH_MM, epi[band] < _FAT_REACH_MM
    # The median along the wall ignores noise, and a lesion's sides.
    log_t1 = _filled(np.log(t1[box].clip(1)))
    steps = [beside(log_t1, _ACROSS_MM, mm) - beside(log_t1, -_ACROSS_MM, mm) for mm in _ALONG_MM]
    noise = np.median(np.abs(np.diff(steps, axis=0)))
    allowed = max(2 * _ACROSS_MM * _STEEPEST, _BEYOND_NOISE * noise)
    mixing = np.abs(np.median(steps, 0)) / allowed * (near_blood | near_fat)
    if r2 is not None:
        misfit = np.sqrt(_filled(1 - r2[box]).clip(1e-4))
        relative = np.median([beside(misfit, 0, mm) for mm in _ALONG_MM], 0) / np.median(misfit[band])
        mixing = np.maximum(mixing, relative / _WORST_MISFIT * near_fat)

    image = np.full(band.shape, np.inf)
    image[band] = mixing
    least = mixing <= np.minimum(*(beside(image, side * spacing.min(), order=0) for side in (-1, 1)))
    measured[box][band], mixed[box][band] = (mixing <= 1) | least, (mixing > 1) & least
    return Purity(measured, mixed)


def _filled(values: np.ndarray) -> np.ndarray:
    """Invalid pixels take the nearest valid one's value."""
    invalid = ~np.isfinite(values)
    nearest = ndimage.distance_transform_edt(invalid, return_distances=False, return_indices=True)
    return np.where(invalid, 0, values)[*nearest]
