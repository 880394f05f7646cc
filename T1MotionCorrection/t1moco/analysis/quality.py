"""The quality flags. Their limits were tuned with benchmarks/quality_flags.py."""

from collections.abc import Iterator, Mapping

import numpy as np

from t1moco.acquisition import NO_PULSE_MS
from t1moco.analysis.axes import tilt
from t1moco.analysis.clues import Sighting
from t1moco.analysis.flags import Flag, listed
from t1moco.analysis.measurements import statistics
from t1moco.analysis.polar import Ring
from t1moco.analysis.uncertainty import standard_error
from t1moco.analysis.ventricle import Ventricle
from t1moco.geometry import Geometry
from t1moco.maps import Correction
from t1moco.series import Sequence

_LARGEST_SLIP_MM, _LARGEST_AREA_CHANGE, _LARGEST_AREA_CHANGE_IN_STONE = 1.0, 0.14, 0.22
"""Free breathing moves the heart through the plane, and so changes its area, in every STONE scan."""
_LARGEST_WALL_ERROR, _LARGEST_SIXTH_ERROR, _LARGEST_MISFIT = 0.035, 0.1, 0.17
_LARGEST_PIXEL_SD = 0.165
_LARGEST_EDGE_RATIO, _LARGEST_GAIN_BY_SHIFT, _PLAIN_GAIN_BY_SHIFT, _MIXED_SPREAD = 1.0, 0.25, 0.55, 0.2
_LARGEST_BORDER_SD_MM = 6.0
_LARGEST_ELONGATION, _LARGEST_TILT = 1.4, 50.0
_STANDS_OUT, _MOST_MISTRIGGERED = 1.5, 2
_ALONE_MS, _WHEN_ALONE, _FEWEST_FRAMES = 400.0, 0.72, 5


def slice_flags(correction: Correction, labels: np.ndarray, k: int, measured: np.ndarray) -> Iterator[Flag]:
    """Of a slice whose labels show a wall around a cavity. `measured` (y, x) is the part of the wall that counts."""
    frames = np.delete(np.arange(correction.corrected.shape[1]), list(correction.settings.dropped.get(k, ())))
    times_ms = correction.series.times_ms[k, frames]
    ventricle = Ventricle(correction.corrected[k, frames], labels[k], correction.series.geometry.pixel_mm)
    slips_mm, misfits = ventricle.slips_mm(), _misfits(correction, k, ventricle)[frames]
    only_early = (times_ms == times_ms.min()) & (np.sum(times_ms < times_ms.min() + _ALONE_MS) == 1)
    # The other frames cannot stand in for its contrast, which then passes for motion.
    slips_mm[only_early] *= _WHEN_ALONE

    if (slipped := frames[slips_mm > _LARGEST_SLIP_MM]).size:
        message = f"Motion is left over: the wall is out of line in frame {listed(slipped + 1)}."
        yield Flag(k, None, "motion_left", f"{message} T1 may be wrong, most of all at the wall's borders.")
    needed = only_early | (times_ms >= NO_PULSE_MS) | (len(frames) <= _FEWEST_FRAMES)
    named = {fault.frame for fault in correction.faults.get(k, ())}
    area_changes = ventricle.area_changes(correction.jacobian[k, frames])
    breathes = correction.series.sequence is Sequence.STONE
    largest_change = _LARGEST_AREA_CHANGE_IN_STONE if breathes else _LARGEST_AREA_CHANGE
    for i, reason in sorted(_suspects(slips_mm, misfits, area_changes, largest_change).items()):
        if frames[i] not in named:
            code, advice = ("bad_frame", "The fit needs it.") if needed[i] else ("suspect_frame", "Compare without it.")
            yield Flag(k, int(frames[i]), code, f"{reason} {advice}")

    advice = "Look for noise, artefacts or motion."
    of_wall, of_sixth = _errors(correction, labels[k], k, measured)
    if of_wall > _LARGEST_WALL_ERROR or of_sixth > _LARGEST_SIXTH_ERROR:
        message = f"The wall's mean T1 is uncertain by {of_wall:.1%}, and a segment's by about {of_sixth:.0%}."
        yield Flag(k, None, "poor_fit", f"{message} {advice}")
    elif (spread := _pixel_sd(correction, k, measured)) > _LARGEST_PIXEL_SD:
        message = f"In a third of the wall the fit's SD is {spread:.0%} of T1 or more. Such noise biases the mean."
        yield Flag(k, None, "poor_fit", message)
    elif (astray := frames[misfits > _LARGEST_MISFIT]).size:
        message = f"The fit is poor: the wall's brightness lies off the recovery curve in frame {listed(astray + 1)}."
        yield Flag(k, None, "poor_fit", f"{message} {advice}")

    as_drawn, at_best = ventricle.edge_ratios()
    wall = statistics(correction.maps.t1[k], measured)
    # Blood or fat among the measured pixels would spread their T1. Without that, only plain evidence counts.
    mixed = wall.sd > _MIXED_SPREAD * wall.mean
    limit = min(_LARGEST_EDGE_RATIO, at_best + _LARGEST_GAIN_BY_SHIFT) if mixed else at_best + _PLAIN_GAIN_BY_SHIFT
    if as_drawn > limit or not np.isfinite(as_drawn):
        message = "The contours do not follow clear edges, so blood or fat may be measured as wall. Check them."
        yield Flag(k, None, "doubtful_contour", message)


def _errors(correction: Correction, labels: np.ndarray, k: int, measured: np.ndarray) -> tuple[float, float]:
    """The standard error of the wall's mean, and the average of its sixths', as shares of T1."""
    t1, geometry = correction.maps.t1[k], correction.series.geometry
    valid, ring = measured & np.isfinite(t1), Ring.find(labels, geometry.pixel_mm)
    if ring is None or not valid.any():
        return 0.0, 0.0
    sixths = np.full(t1.shape, -1, np.int8)
    sixths[valid] = ring.angles(valid) % 360 // 60
    regions = [valid, *(sixths == each for each in np.unique(sixths[valid]))]
    whole, *parts = (standard_error(t1, each, geometry, correction, k) / t1[each].mean() for each in regions)
    return whole, float(np.mean(parts))


def _pixel_sd(correction: Correction, k: int, measured: np.ndarray) -> float:
    """As a share of T1, what a third of the measured wall exceeds. It is 1 at an invalid pixel."""
    shares = np.fmin(correction.maps.t1_sd[k][measured] / correction.maps.t1[k][measured], 1)
    return float(np.quantile(shares, 2 / 3)) if shares.size else 0.0


def _misfits(correction: Correction, k: int, ventricle: Ventricle) -> np.ndarray:
    maps, times_ms = correction.maps, correction.series.times_ms[k]
    misfits = ventricle.misfits(correction.corrected[k], times_ms, maps.a[k], maps.b[k], maps.t1_star[k])
    if correction.series.sequence == Sequence.SHMOLLI:
        # These two follow too short a rest to lie on the curve, and the fit allows for that.
        misfits[np.argsort(times_ms, kind="stable")[1:3]] = 0
    return misfits


def _suspects(
    slips_mm: np.ndarray, misfits: np.ndarray, area_changes: np.ndarray, largest_change: float
) -> dict[int, str]:
    """The frames that may be worth dropping, each with its most telling reason."""
    suspects = {}
    for values, limit, reason in (
        (misfits, _LARGEST_MISFIT, "Its brightness does not suit its time."),
        (slips_mm, _LARGEST_SLIP_MM, "It matches the others least, and may have moved through the plane."),
    ):
        *_, second, worst = np.argsort(values)
        if values[worst] > max(limit, _STANDS_OUT * values[second]):
            suspects[worst] = reason
    for i in np.argsort(-np.abs(area_changes))[:_MOST_MISTRIGGERED]:
        if abs(area_changes[i]) > largest_change:
            size = f"{abs(area_changes[i]):.0%} {'larger' if area_changes[i] > 0 else 'smaller'}"
            suspects[i] = (
                f"The cavity is {size} than in the other frames: it may be mistriggered, or from another plane."
            )
    return suspects


def unsure_contours(sightings: Mapping[int, Sighting]) -> Iterator[Flag]:
    """Of slices with automatic contours."""
    message = "Part of the wall cannot be told from its surroundings, so its contours are a guess. Check them."
    for k, seen in sightings.items():
        if max(seen.border_sd_mm) > _LARGEST_BORDER_SD_MM:
            yield Flag(k, None, "doubtful_contour", message)


def plane_flags(geometry: Geometry, from_dicom: bool, labels: np.ndarray | None) -> Iterator[Flag]:
    advice = "The automatic contours and the segments hold for short-axis views alone."
    if labels is None or not labels.any():
        return
    # The orientation of other files is often made up.
    if from_dicom and geometry.located and (degrees := tilt(geometry)) > _LARGEST_TILT:
        yield Flag(None, None, "not_short_axis", f"The plane lies {degrees:.0f}° from a usual short axis. {advice}")
    for k, each in enumerate(labels):
        if (ring := Ring.find(each, geometry.pixel_mm)) and ring.elongation > _LARGEST_ELONGATION:
            message = f"The ventricle is {ring.elongation:.1f} times as long as it is wide: the plane may be oblique."
            yield Flag(k, None, "not_short_axis", f"{message} {advice}")
