"""Aligns a post-contrast T1 map, or a T2 map, with the native one around the heart, by its values and its contours.

The deformation is a cubic polynomial: supple enough for another breath-hold, and too stiff to squeeze away a scar,
which looks like blood after contrast.
"""

import hashlib
import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy import ndimage, optimize

from t1moco.analysis.choices import Point
from t1moco.analysis.comparison import dice
from t1moco.analysis.ecv.alignment_0_2 import solve as solve_as_in_0_2
from t1moco.analysis.ecv.matching import Cost, binned, border_cost, coarse_information, filled, information_cost, sample
from t1moco.analysis.ecv.pairing import Partner
from t1moco.analysis.polar import Ring
from t1moco.analysis.regions import around, distance_mm, signed_distance_mm
from t1moco.maps import MYOCARDIUM, T1, Quantity

_MARGIN_MM, _REACH_MM, _STRIDE_MM = 6.0, 24.0, 2.0
_SHIFTS_MM = np.mgrid[(slice(-_REACH_MM, _REACH_MM + 1, _STRIDE_MM),) * 2].reshape(2, -1).T
_MOST_PIXELS = 2500
_EPI_WEIGHT, _ENDO_WEIGHT = 0.5, 0.25  # in nats; after contrast, a scar can hide the endocardium
_DESCENT = {"maxiter": 60, "ftol": 1e-5}
_POWERS = np.array([(i, degree - i) for degree in range(4) for i in range(degree + 1)])
_STIFFNESS = np.array([0, 0.001, 0.002, 0.002])[_POWERS.sum(1), None]  # by degree, in nats per mm²
_LEAST_DICE, _LARGEST_WARP_MM = 0.6, 6.0


@dataclass(frozen=True, eq=False)
class Alignment:
    points: np.ndarray
    """(y, x, 2): each native pixel's x and y in the other map."""
    is_strained: bool
    """The heart was moved or bent about as far as the method goes."""

    def carry(self, point: Point) -> Point:
        x, y = (float(sample(along, np.array([point]))[0]) for along in np.moveaxis(self.points, -1, 0))
        return x, y

    def resampled(self, t1: np.ndarray) -> np.ndarray:
        """Cubic in R1, which ECV is linear in: linear interpolation would blur blood into a thin wall."""
        rates, points = 1 / filled(t1), self.points
        # A spline rings around a wild pixel, so it is held within its neighbours' range.
        low, high = (sample(extreme(rates, 3), points) for extreme in (ndimage.minimum_filter, ndimage.maximum_filter))
        cubic = ndimage.map_coordinates(rates, np.moveaxis(points, -1, 0)[::-1], mode="nearest").clip(low, high)
        return np.where(sample(np.isfinite(t1).astype(float), points, "constant") > 0.9, 1 / cubic, np.nan)

    def doubt(self, ring: Ring, post_labels: np.ndarray | None) -> str | None:
        advice = "Check the contours on the aligned post-contrast map."
        if self.is_strained:
            return f"The heart lies very differently in the two maps. {advice}"
        if post_labels is None or not post_labels.any():
            return f"The post-contrast map has no contours of its own to confirm the alignment. {advice}"
        box = around(ring.whole, 10)
        carried = sample((post_labels == MYOCARDIUM).astype(float), self.points[box])
        overlap = dice(ring.wall[box], carried > 0.5)
        if overlap < _LEAST_DICE:
            return f"Once aligned, the two maps' walls overlap poorly (Dice {overlap:.2f}). {advice}"
        return None


@dataclass(frozen=True)
class _Problem:
    digest: bytes
    parts: tuple = field(compare=False)


def align(t1: np.ndarray, ring: Ring, other: Partner, quantity: Quantity = T1) -> Alignment:
    """A native slice (y, x) with another of its plane. Recent answers are kept: a study asks again at every change."""
    settings = np.array([*ring.pixel_mm, *t1.shape, other.aligns_by_contours])
    arrays = (t1, ring.whole, ring.wall, settings, other.values, other.from_native)
    own = () if other.labels is None else (other.labels,)
    digest = hashlib.sha256(b"".join(array.tobytes() for array in (*arrays, *own))).digest()
    return _solve(_Problem(digest, (t1, ring, other, quantity)))


@lru_cache(maxsize=32)
def _solve(problem: _Problem) -> Alignment:
    t1, ring, other, quantity = problem.parts
    if not other.aligns_by_contours:
        return Alignment(*solve_as_in_0_2(t1, ring, other.values, other.from_native, quantity))
    warp = _Warp(ring, other.from_native)
    box = around(ring.whole, math.ceil(_MARGIN_MM / min(ring.pixel_mm)) + 2)
    near = distance_mm(ring.whole[box], ring.pixel_mm) < _MARGIN_MM
    near[near] = np.random.default_rng(0).permutation(near.sum()) < _MOST_PIXELS
    basis, start = (warp.along_y[box[0], None] * warp.along_x[box[1]])[near], warp.unmoved[box][near]
    reach = (_REACH_MM + _LARGEST_WARP_MM) * np.abs(warp.per_mm).sum(0)
    corner = (start.min(0) - reach).clip(0, np.subtract(other.values.shape[::-1], 2)).astype(int)
    end = np.maximum(start.max(0) + reach, corner + 2).astype(int)
    seen, start = np.s_[corner[1] : end[1], corner[0] : end[0]], start - corner

    fixed, moving = binned(t1[box], T1)[near], binned(other.values[seen], quantity)
    by_values = _SHIFTS_MM[coarse_information(fixed, moving, start, _SHIFTS_MM @ warp.per_mm).argmax()]
    costs, shifts = [information_cost(fixed, moving)], [by_values]
    if other.labels is not None and (own := Ring.find(other.labels[seen], other.pixel_mm)):
        for ours, theirs, weight in ((ring.whole, own.whole, _EPI_WEIGHT), (ring.pool, own.pool, _ENDO_WEIGHT)):
            distances_mm = signed_distance_mm(ours[box], ring.pixel_mm)[near]
            costs.append(border_cost(distances_mm, signed_distance_mm(theirs, other.pixel_mm), weight))
        gap = np.argwhere(own.whole).mean(0)[::-1] + corner - warp.unmoved[ring.whole].mean(0)
        by_contours = np.linalg.solve(warp.per_mm.T, gap)
        shifts += [by_contours] * (math.dist(by_contours, by_values) > _STRIDE_MM)

    motion_mm = warp.motion_mm(_best_weights(costs, shifts, start, basis, warp.per_mm))
    shift = motion_mm[ring.wall].mean(0)
    # The values alone must put the heart there too, or a wrong contour would confirm itself.
    departures = (math.dist(shift, by_values), np.hypot(*(motion_mm[ring.wall] - shift).T).max())
    is_strained = np.abs(shift).max() > _REACH_MM - _STRIDE_MM or max(departures) > _LARGEST_WARP_MM
    return Alignment(warp.unmoved + motion_mm @ warp.per_mm, bool(is_strained))


class _Warp:
    """Polynomials about the heart. They are held level beyond it, where they would run away."""

    def __init__(self, ring: Ring, from_native: np.ndarray) -> None:
        columns, rows = (np.arange(size)[:, None] for size in ring.wall.shape[::-1])
        self.unmoved = columns * from_native[:, 0] + rows[:, None] * from_native[:, 1] + from_native[:, 2]
        self.per_mm = from_native[:, :2].T / np.c_[[*ring.pixel_mm]]
        self.along_x, self.along_y = (
            ((pixels - centre) * mm / ring.radius_mm).clip(-1.4, 1.4) ** powers
            for pixels, centre, mm, powers in zip((columns, rows), ring.centre, ring.pixel_mm, _POWERS.T, strict=True)
        )

    def motion_mm(self, weights: np.ndarray) -> np.ndarray:
        """(y, x, 2), from weights (term, 2)."""
        return self.along_x @ (self.along_y[..., None] * weights)


def _best_weights(
    costs: list[Cost], shifts_mm: list[np.ndarray], start: np.ndarray, basis: np.ndarray, per_mm: np.ndarray
) -> np.ndarray:
    """(term, 2): the best that a descent from any of the shifts finds."""

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, 2)
        points = start + basis @ (weights @ per_mm)
        values, slopes = zip(*(each(points) for each in costs), strict=True)
        pull = basis.T @ sum(slopes) @ per_mm.T
        return (_STIFFNESS * weights**2).sum() + sum(values), (2 * _STIFFNESS * weights + pull).ravel()

    starts = (np.pad(shift, (0, _POWERS.size - 2)) for shift in shifts_mm)
    tried = (optimize.minimize(cost, each, jac=True, method="L-BFGS-B", options=_DESCENT) for each in starts)
    return min(tried, key=lambda found: found.fun).x.reshape(-1, 2)
