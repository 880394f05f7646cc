"""Carries a native map's contours and landmarks to another map of the same plane, in which the wall is less clear."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy import ndimage
from scipy.interpolate import LinearNDInterpolator

from t1moco.analysis.comparison import dice
from t1moco.analysis.ecv.alignment import align
from t1moco.analysis.ecv.pairing import onto_native_grid
from t1moco.analysis.flags import Flag
from t1moco.analysis.measured import Map, checksums
from t1moco.analysis.polar import Ring
from t1moco.analysis.regions import around, distance_mm
from t1moco.maps import MYOCARDIUM, POOL, T1

_LEAST_DICE = 0.8  # of the whole ventricle: a scar that looks like blood spoils that of the wall
_MARGIN_MM = 5.0
_Map = TypeVar("_Map", bound=Map)


def guided(other: _Map, guide: Map) -> tuple[_Map, Flag | None]:
    """`other` with the guide's contours and insertion points, and any doubt. Both have one slice.

    What the user drew or placed on `other` stays. Its automatic contours help with the alignment.
    """
    assert guide.labels is not None
    ring, marks = Ring.find(guide.labels[0], guide.geometry.pixel_mm), guide.measurements.layout.landmarks[0]
    assert ring is not None
    alignment = align(guide.values[0], ring, onto_native_grid(guide, other)[0], other.quantity)
    choices = other.choices
    if marks.insertion and (angles := marks.insertion_angles(ring)) and not choices.insertions:
        inferior = ring.point(angles[1])
        first, second = (alignment.carry(point) for point in (marks.insertion, inferior))
        height, width = other.values.shape[1:]
        if all(0 <= x < width - 1 and 0 <= y < height - 1 for x, y in (first, second)):
            choices = replace(choices, insertions={0: first}, inferior_insertions={0: second})
    if other.edited_slices:
        return replace(other, choices=choices), None

    labels = _carried(ring, alignment.points, other.values.shape[1:])[None]
    made = replace(other.provenance, automatic_contours=checksums(labels), contours_from=guide.name)
    confirmed = other.quantity != T1 or (other.labels is not None and dice(labels > 0, other.labels > 0) >= _LEAST_DICE)
    message = "Its contours were carried over from another map of its plane, and may not fit. Check them."
    doubt = None if confirmed and not alignment.is_strained else Flag(None, None, "doubtful_contour", message)
    return replace(other, labels=labels, choices=choices, provenance=made), doubt


def _carried(ring: Ring, points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Labels (y, x) on the other grid, in which each of the ring's pixels lies at `points`."""
    box = around(ring.whole, math.ceil(_MARGIN_MM / min(ring.pixel_mm)) + 2)
    near = distance_mm(ring.whole[box], ring.pixel_mm) < _MARGIN_MM
    smooth = [ndimage.gaussian_filter(mask[box].astype(float), 0.5)[near] for mask in (ring.whole, ring.wall)]
    whole, wall = LinearNDInterpolator(points[box][near], np.transpose(smooth), 0)(*np.indices(shape[::-1])).T
    return np.where(whole > 0.5, np.where(whole - wall > 0.5, POOL, MYOCARDIUM), 0).astype(np.uint8)
