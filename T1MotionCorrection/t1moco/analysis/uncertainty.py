"""How far a region's mean would differ if the scan were repeated: its standard error."""

import math
from dataclasses import replace

import numpy as np

from t1moco.acquisition import NO_PULSE_MS
from t1moco.analysis.measurements import Measurements
from t1moco.geometry import Geometry
from t1moco.maps import Correction
from t1moco.series import Sequence

_INDEPENDENT_MM2 = 9.0
"""Pixels are interpolated and filtered, so that about this area holds one independent value."""
_SHORT_T1_MS = 400.0


def with_uncertainty(
    measurements: Measurements, values: np.ndarray, geometry: Geometry, correction: Correction | None
) -> Measurements:
    """The errors of different slices are independent."""
    rows = []
    errors: dict[tuple[str, int], float] = {}
    for row in measurements.rows:
        mask, count = measurements.layout.mask_of(row), row.statistics.pixels
        slices = np.flatnonzero(mask.any((1, 2))).tolist() if row.slice is None else [row.slice]
        for k in slices:
            if (row.region, k) not in errors:
                valid = np.isfinite(values[k][mask[k]]).sum()
                errors[row.region, k] = valid * standard_error(values[k], mask[k], geometry, correction, k)
        uncertainty = math.hypot(*(errors[row.region, k] for k in slices)) / count if count > 1 else np.nan
        rows.append(replace(row, uncertainty=uncertainty, slices=tuple(slices)))
    return replace(measurements, rows=tuple(rows))


def standard_error(
    values: np.ndarray, mask: np.ndarray, geometry: Geometry, correction: Correction | None, k: int
) -> float:
    """Within a mask (y, x) on the map of slice `k`: by the valid pixels' spread or, if that is more, by the frames."""
    inside = np.flatnonzero(mask)
    where = np.unravel_index(inside[np.isfinite(values.flat[inside])], mask.shape)
    if not (count := len(where[0])):
        return 0.0
    independent = count * min(1.0, geometry.pixel_mm[0] * geometry.pixel_mm[1] / _INDEPENDENT_MM2)
    by_spread = float(values[where].std() / np.sqrt(max(independent, 1)))
    return max(by_spread, _by_frames(correction, k, where)) if correction else by_spread


def _by_frames(correction: Correction, k: int, where: tuple[np.ndarray, ...]) -> float:
    """How far the region's mean signal lies off its curves, through the fit's covariance.

    Noise averages out over the region. What motion, flow or an artefact does to a whole frame does not.
    """
    series, settings, maps = correction.series, correction.settings, correction.maps
    a, b, t1_star, t1 = (each[k][where].astype(float) for each in (maps.a, maps.b, maps.t1_star, maps.t1))
    if not np.isfinite(a * b * t1_star).all():
        return 0.0
    left_out = set(settings.dropped.get(k, ()))
    if series.sequence is Sequence.SHMOLLI and np.median(t1) > _SHORT_T1_MS:
        left_out.update(np.argsort(series.times_ms[k], kind="stable")[1:3])
    used = np.delete(np.arange(series.times_ms.shape[1]), list(left_out))
    times = series.times_ms[k, used]
    curves = 1 - b / a * np.exp(-times[:, None] / t1_star)
    seen = correction.corrected[k][:, *where][used] / a
    residuals = ((seen if series.signed else np.copysign(seen, curves)) - curves).mean(1)

    # By the logarithms of A, T1* and the depth B/A
    depth, elapsed = np.median(b / a), times / np.median(t1_star)
    to_go = depth * np.exp(-elapsed)
    look_locker = series.sequence in (Sequence.MOLLI, Sequence.SHMOLLI)
    # Far more than the region tells STONE's shared efficiency. SASHA's is always the larger part of the error.
    shared = series.sequence is Sequence.STONE and settings.parameters is None
    count = 2 if shared or settings.parameters == 2 or len(np.unique(times)) < 4 else 3
    jacobian = np.stack([1 - to_go, -to_go * elapsed, -to_go], 1)[:, :count]
    gradient = np.array([0, 1, depth / (depth - 1) if look_locker else 0])[:count] @ np.linalg.pinv(jacobian)
    # The frame with no pulse lies off the curve in the same way in every scan, so it does not show their scatter.
    pulsed = times < NO_PULSE_MS if len(times) > count + 2 else np.full(len(times), True)
    amounts, _, rank, _ = np.linalg.lstsq(jacobian[pulsed], residuals[pulsed], rcond=1e-6)
    left = (residuals - jacobian @ amounts)[pulsed]
    return float(t1.mean() * np.linalg.norm(gradient) * np.sqrt(left @ left / max(len(left) - rank, 1)))
