"""The alignment of release 0.2, by mutual information alone, for the maps that it or an earlier one stored.

A study derives its ECV when it is opened, so any change here would alter signed values and withdraw their approval.
"""

import numpy as np
from scipy import ndimage, optimize

from t1moco.analysis.ecv.matching import binned
from t1moco.analysis.polar import Ring
from t1moco.analysis.regions import distance_mm
from t1moco.maps import T1, Quantity

_MARGIN_MM, _REACH_MM, _STRIDE_MM, _LARGEST_WARP_MM = 6.0, 24.0, 2.0, 6.0
_BINS, _MOST_PIXELS = 64, 3000
_PROBES = np.array([(0, 0), (1e-3, 0), (0, 1e-3)])  # in pixels, for the slopes
_POWERS = np.array([(i, degree - i) for degree in range(4) for i in range(degree + 1)])
_STIFFNESS = np.array([0, 0.001, 0.002, 0.002])[_POWERS.sum(1), None]  # by degree, in nats per mm²


def solve(
    t1: np.ndarray, ring: Ring, values: np.ndarray, from_native: np.ndarray, quantity: Quantity
) -> tuple[np.ndarray, bool]:
    """The fields of an `Alignment`."""
    grid = np.moveaxis(np.indices(t1.shape)[::-1], 0, -1)
    # Held level beyond the heart, where a polynomial would run away
    x, y = np.moveaxis(((grid - ring.centre) * ring.pixel_mm / ring.radius_mm).clip(-1.4, 1.4), -1, 0)
    basis = (x[:1, :, None] ** _POWERS[:, 0]) * (y[:, :1, None] ** _POWERS[:, 1])
    start, per_mm = grid @ from_native[:, :2].T + from_native[:, 2], from_native[:, :2].T / np.c_[[*ring.pixel_mm]]
    near = distance_mm(ring.whole, ring.pixel_mm) < _MARGIN_MM
    near[near] = np.random.default_rng(0).permutation(near.sum()) < _MOST_PIXELS
    fixed, moving = binned(t1, T1)[near], binned(values, quantity)

    weights = np.zeros((len(_POWERS), 2))
    weights[0] = _best_shift(fixed, moving, start[near], per_mm)
    weights = _refined(weights, fixed, moving, start[near], basis[near], per_mm)
    motion_mm = basis[ring.wall] @ weights
    shift = motion_mm.mean(0)
    is_strained = (
        np.abs(shift).max() > _REACH_MM - _STRIDE_MM or np.hypot(*(motion_mm - shift).T).max() > _LARGEST_WARP_MM
    )
    return start + basis @ weights @ per_mm, bool(is_strained)


def _information(joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (…, bin, bin) histograms, in nats, with the logarithm that it is the mean of."""
    joint = joint / joint.sum((-2, -1), keepdims=True) + 1e-12
    pointwise = np.log(joint / joint.sum(-2, keepdims=True) / joint.sum(-1, keepdims=True))
    return (joint * pointwise).sum((-2, -1)), pointwise


def _best_shift(fixed: np.ndarray, moving: np.ndarray, start: np.ndarray, per_mm: np.ndarray) -> np.ndarray:
    every, bins = max(len(fixed) // 1000, 1), _BINS // 2  # with no smoothing, wider bins
    steps = np.arange(-_REACH_MM, _REACH_MM + 1, _STRIDE_MM)
    shifts = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    x, y = (np.rint(start[::every, axis] + (shifts @ per_mm)[:, axis, None]).astype(int) for axis in (0, 1))
    columns = (moving // 2).astype(int)[y.clip(0, moving.shape[0] - 1), x.clip(0, moving.shape[1] - 1)]
    rows = np.arange(len(shifts))[:, None] * bins + (fixed[::every] // 2).astype(int)
    joint = np.bincount((rows * bins + columns).ravel(), minlength=len(shifts) * bins**2)
    return shifts[_information(joint.reshape(-1, bins, bins))[0].argmax()]


def _refined(
    weights: np.ndarray, fixed: np.ndarray, moving: np.ndarray, start: np.ndarray, basis: np.ndarray, per_mm: np.ndarray
) -> np.ndarray:
    """Each pixel is shared between its nearest bins, and the histogram is then smoothed."""
    coefficients, (row, down) = ndimage.spline_filter(moving, mode="mirror"), _between_bins(fixed)

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        trial = flat.reshape(-1, 2)
        points = start + basis @ trial @ per_mm + _PROBES[:, None]
        seen, *beside = ndimage.map_coordinates(coefficients, points.T[::-1], mode="mirror", prefilter=False).T
        column, right = _between_bins(seen)
        cells = row * _BINS + column + np.array([0, 1, _BINS, _BINS + 1])[:, None]
        shares = np.array([(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right])
        joint = _smoothed(np.bincount(cells.ravel(), shares.ravel(), _BINS**2).reshape(_BINS, _BINS))
        information, pointwise = _information(joint)
        corners = _smoothed(pointwise).ravel()[cells]
        pull = ((1 - down) * (corners[1] - corners[0]) + down * (corners[3] - corners[2])) / len(seen)
        slopes = ((beside - seen) / _PROBES.max() * pull * (seen == column + right)).T @ per_mm.T
        return (_STIFFNESS * trial**2).sum() - information, (2 * _STIFFNESS * trial - basis.T @ slopes).ravel()

    found = optimize.minimize(cost, weights.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 60, "ftol": 1e-6})
    return found.x.reshape(-1, 2)


def _between_bins(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    within = values.clip(0, _BINS - 1.001)
    return within.astype(int), within % 1


def _smoothed(histogram: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(histogram, 0.9)
