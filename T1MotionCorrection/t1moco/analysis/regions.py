"""The parts of one slice's left ventricle that are measured. Arrays are (y, x)."""

import numpy as np
from scipy import ndimage

from t1moco.maps import MYOCARDIUM, POOL

PixelSize = tuple[float, float]
_POOL_MARGIN = 0.25  # of the cavity's radius


def cavity(labels: np.ndarray) -> np.ndarray:
    """The blood pool's label, or the hole in the wall where only the wall was outlined."""
    wall = labels == MYOCARDIUM
    return labels == POOL if (labels == POOL).any() or not wall.any() else ndimage.binary_fill_holes(wall) & ~wall


def distance_mm(mask: np.ndarray, pixel_mm: PixelSize) -> np.ndarray:
    """From each pixel's centre to the mask's border, which runs half a pixel beyond its outermost centres."""
    return np.maximum(ndimage.distance_transform_edt(~mask, pixel_mm[::-1]) - min(pixel_mm) / 2, 0)


def signed_distance_mm(mask: np.ndarray, pixel_mm: PixelSize) -> np.ndarray:
    """From the mask's border, negative inside it, with the pixels' steps smoothed out."""
    return ndimage.gaussian_filter(distance_mm(mask, pixel_mm) - distance_mm(~mask, pixel_mm), 0.8)


def inner_wall(labels: np.ndarray, pixel_mm: PixelSize, offset_percent: float) -> np.ndarray:
    """The myocardium without `offset_percent` of its local thickness at each border; all of it if it has no cavity."""
    wall, inside = labels == MYOCARDIUM, cavity(labels)
    if not (wall.any() and inside.any()):
        return wall
    box = around(wall | inside)
    endo, epi = distance_mm(inside[box], pixel_mm), distance_mm(~(wall | inside)[box], pixel_mm)
    wall[box] &= np.minimum(endo, epi) >= offset_percent / 100 * (endo + epi) - 1e-6
    return wall


def blood_pool(values: np.ndarray, labels: np.ndarray, pixel_mm: PixelSize) -> np.ndarray:
    """The middle of the cavity, without papillary muscles and trabeculae: what is nearer the wall's value."""
    pool = cavity(labels)
    if not pool.any():
        return pool
    box = around(pool)
    depth = distance_mm(~pool[box], pixel_mm)
    pool[box] &= depth >= _POOL_MARGIN * depth.max()
    core, wall = (values[mask & np.isfinite(values)] for mask in (pool, labels == MYOCARDIUM))
    if not (core.size and wall.size):
        return pool
    muscle = np.median(wall)
    # Blood lies above muscle before contrast and below it after; either way, it is the half that is further off.
    side = core >= np.median(core) if core.mean() > muscle else core <= np.median(core)
    blood = np.median(core[side])
    noise = 1.48 * np.median(np.abs(core[side] - blood))
    tolerance = max(abs(blood - muscle) / 2, 6 * noise)
    pool[box] &= ~ndimage.binary_dilation(pool[box] & (np.abs(values[box] - blood) > tolerance))
    return pool


def around(mask: np.ndarray, margin: int = 1) -> tuple[slice, ...]:
    """The box around the mask, with some pixels to spare."""
    rows, columns = (np.flatnonzero(mask.any(axis)) for axis in (1, 0))
    return tuple(slice(max(each[0] - margin, 0), each[-1] + margin + 1) for each in (rows, columns))
