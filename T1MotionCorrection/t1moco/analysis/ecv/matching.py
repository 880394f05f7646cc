"""How well two maps match around the heart, as costs of where each native pixel lies in the other map.

Points are (…, 2): x and y in the other map's pixels.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from t1moco.maps import T1, Quantity

Cost = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From points (n, 2) to a cost in nats, and its slopes (n, 2)."""

_BINS, _T1_RANGE_MS, _T2_RANGE_MS = 64, (150.0, 2600.0), (20.0, 300.0)
_PROBES = np.array([(0, 0), (1e-3, 0), (0, 1e-3)])  # in pixels, for the slopes
_SMOOTHING = ndimage.gaussian_filter1d(np.eye(_BINS), 0.9)
_FINER = 2
_BORDER_REACH_MM, _FAR_OFF_MM = 2.0, 3.0


def sample(image: np.ndarray, points: np.ndarray, outside: str = "nearest") -> np.ndarray:
    return ndimage.map_coordinates(image, np.moveaxis(points, -1, 0)[::-1], order=1, mode=outside)


def filled(t1: np.ndarray) -> np.ndarray:
    """Invalid pixels take their nearest valid neighbour's value."""
    nearest = ndimage.distance_transform_edt(~np.isfinite(t1), return_distances=False, return_indices=True)
    return np.nan_to_num(t1[tuple(nearest)], nan=1).astype(float)


def binned(values: np.ndarray, quantity: Quantity) -> np.ndarray:
    """Where the values' logarithms fall among the histogram's bins."""
    return np.interp(np.log(filled(values)), np.log(_T1_RANGE_MS if quantity == T1 else _T2_RANGE_MS), (0, _BINS - 1))


def coarse_information(fixed: np.ndarray, moving: np.ndarray, start: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The mutual information at each shift (shift, 2) of the points, by whole pixels and wide bins."""
    every, bins = max(len(fixed) // 700, 1), _BINS // 2
    x, y = (np.rint(start[::every, axis] + shifts[:, axis, None]).astype(int) for axis in (0, 1))
    columns = (moving // 2).astype(int)[y.clip(0, moving.shape[0] - 1), x.clip(0, moving.shape[1] - 1)]
    rows = np.arange(len(shifts))[:, None] * bins + (fixed[::every] // 2).astype(int)
    joint = np.bincount((rows * bins + columns).ravel(), minlength=len(shifts) * bins**2).reshape(-1, bins, bins)
    count = columns.shape[1]
    surprise = np.arange(count + 1) * np.log(np.arange(count + 1).clip(1)) / count
    return surprise[joint].sum((1, 2)) - sum(surprise[joint.sum(axis)].sum(1) for axis in (1, 2)) + np.log(count)


def information_cost(fixed: np.ndarray, moving: np.ndarray) -> Cost:
    """Minus the mutual information. Each pixel is shared between its nearest bins, and the histogram is smoothed."""
    fine = ndimage.zoom(moving, _FINER, mode="reflect", grid_mode=True)  # linear reading would favour whole pixels
    row, down = _between_bins(fixed)

    def cost(points: np.ndarray) -> tuple[float, np.ndarray]:
        seen, slopes = _with_slopes(fine, _FINER * (points + 0.5) - 0.5)
        column, right = _between_bins(seen)
        cells = row * _BINS + column + np.array([0, 1, _BINS, _BINS + 1])[:, None]
        shares = np.array([(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right])
        joint = (
            _smoothed(np.bincount(cells.ravel(), shares.ravel(), _BINS**2).reshape(_BINS, _BINS)) / len(seen) + 1e-12
        )
        pointwise = np.log(joint / joint.sum(0) / joint.sum(1, keepdims=True))
        corners = _smoothed(pointwise).ravel()[cells]
        pull = ((1 - down) * (corners[1] - corners[0]) + down * (corners[3] - corners[2])) / len(seen)
        return -(joint * pointwise).sum(), -_FINER * slopes * (pull * (seen == column + right))[:, None]

    return cost


def border_cost(own_mm: np.ndarray, other_mm: np.ndarray, weight: float) -> Cost:
    """At most `weight`. From the points' signed distances to a border, and the other map's image of the same.

    A stretch that lies far off has no say, as one of the two contours is wrong there.
    """
    near = np.abs(own_mm) < _BORDER_REACH_MM

    def cost(points: np.ndarray) -> tuple[float, np.ndarray]:
        (seen, slopes), pull = _with_slopes(other_mm, points[near]), np.zeros_like(points)
        gaps, each = (seen - own_mm[near]) / _FAR_OFF_MM, weight / max(near.sum(), 1)
        pull[near] = slopes * (each * 2 * gaps / (1 + gaps**2) ** 2 / _FAR_OFF_MM)[:, None]
        return each * (gaps**2 / (1 + gaps**2)).sum(), pull

    return cost


def _with_slopes(image: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    seen, *beside = sample(image, points + _PROBES[:, None])
    return seen, (beside - seen).T / _PROBES.max()


def _between_bins(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    within = values.clip(0, _BINS - 1.001)
    return within.astype(int), within % 1


def _smoothed(histogram: np.ndarray) -> np.ndarray:
    return _SMOOTHING @ histogram @ _SMOOTHING.T
