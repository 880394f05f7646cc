"""Levels and RV insertion points from all of a heart's slices together. Each map has one slice, with a ring of wall."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from t1moco.analysis.axes import Axes
from t1moco.analysis.choices import Level
from t1moco.analysis.landmarks import LARGEST_TWIST
from t1moco.analysis.levels import THIRDS, level_in, propose_levels
from t1moco.analysis.measured import Map
from t1moco.analysis.polar import Ring
from t1moco.geometry import Geometry


def named_level(measured: Map) -> Level | None:
    """The level that its name or description gives, if they give one."""
    return level_in(f"{measured.name} {measured.description}")


def stack_levels(planes: Sequence[Sequence[Map]]) -> list[tuple[int, Level | None]]:
    """Each plane's index and level, from the base to the apex.

    The reader's choice counts first, then the series' names, then the stack's thirds, then the slice's own look.
    """
    if not planes:
        return []
    normal = planes[0][0].geometry.normal
    order = sorted(range(len(planes)), key=lambda i: _centre_mm(planes[i][0]) @ normal)
    firsts = [planes[i][0] for i in order]
    by_stack = {}
    if np.ptp([_centre_mm(each) @ normal for each in firsts]) > firsts[0].geometry.thickness_mm:
        stack = Geometry.of_planes([each.geometry for each in firsts])
        by_stack = propose_levels(dict(enumerate(map(ring_of, firsts))), stack, Axes.find(stack))
    levels = []
    for k, i in enumerate(order):
        given = [each.choices.levels.get(0) for each in planes[i]]
        own = [each.measurements.layout.landmarks[0].level for each in planes[i]]
        levels.append(next(filter(None, [*given, *map(named_level, planes[i]), by_stack.get(k), *own]), None))
    ranks = [list(Level).index(level) for level in levels if level in THIRDS]
    from_base = list(zip(order, levels, strict=True))[:: -1 if ranks and ranks[0] > ranks[-1] else 1]
    return sorted(from_base, key=lambda entry: list(Level).index(entry[1] or Level.NONE))


def with_agreed_insertions(hearts: Sequence[Map]) -> list[Map]:
    """A slice without insertion points, or with some that the reader's or most others contradict, takes theirs."""
    own = {each.name: directions for each in hearts if (directions := _directions(each)) is not None}
    given = [each.name for each in hearts if each.choices.insertions and each.name in own]
    agreeing = {a: [b for b in own if _agree(own[a], own[b])] for a in own}
    majority = given or max(agreeing.values(), key=len, default=[])
    if not (given or 2 * len(majority) > len(own)):
        return list(hearts)
    agreed = np.mean([own[name] for name in majority], 0)
    kept = {*given, *(name for name in own if not given and _agree(own[name], agreed))}
    return [each if each.name in kept else _turned_to(each, agreed) for each in hearts]


def ring_of(measured: Map) -> Ring:
    assert measured.labels is not None
    ring = Ring.find(measured.labels[0], measured.geometry.pixel_mm)
    assert ring is not None
    return ring


def _centre_mm(measured: Map) -> np.ndarray:
    return measured.geometry.to_patient(np.array([*measured.measurements.layout.landmarks[0].centre, 0]))


def _image_axes(measured: Map) -> np.ndarray:
    """(2, 3): the unit vectors along x and y."""
    return (measured.geometry.affine[:3, :2] / measured.geometry.pixel_mm).T


def _directions(measured: Map) -> np.ndarray | None:
    """(2, 3): from the cavity's centre to the anterior and the inferior insertion point, on the patient's axes."""
    degrees = measured.measurements.layout.landmarks[0].insertion_angles(ring_of(measured))
    if degrees is None:
        return None
    angles = np.radians(degrees)
    return np.transpose([np.cos(angles), np.sin(angles)]) @ _image_axes(measured)


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    cosines = (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)
    return bool((cosines >= np.cos(np.radians(LARGEST_TWIST))).all())


def _turned_to(measured: Map, directions: np.ndarray) -> Map:
    x, y = _image_axes(measured) @ directions.T
    anterior, inferior = map(ring_of(measured).point, np.degrees(np.arctan2(y, x)))
    choices = replace(measured.choices, insertions={0: anterior}, inferior_insertions={0: inferior})
    return replace(measured, choices=choices)
