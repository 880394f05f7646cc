"""The RV insertion points. A proposed point counts as given once the user has moved it."""

from collections.abc import Collection, Mapping

import numpy as np
import slicer

from t1moco import Landmarks, Point
from T1MotionCorrectionLib.scene import markups, space
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.space import Node

ROLE = "drawn.insertions"
ANTERIOR, INFERIOR = "anterior", "inferior"
_COLOURS = {ANTERIOR: (0.3, 0.88, 1.0), INFERIOR: (0.3, 0.5, 1.0)}


def node(scan: Scan, side: str) -> Node:
    role = f"{ROLE}.{side}"
    return scan.get(role) or markups.add(scan, role, markups.POINTS, f"{side} RV insertion", _COLOURS[side])


def given(scan: Scan, side: str) -> dict[int, Point]:
    points, found = scan.get(f"{ROLE}.{side}"), {}
    for i, ras in markups.placed(points).items():
        if not _is_proposed(points, i):
            k, ((x, y),) = markups.on_slice(scan, points, ras[None])
            found[k] = (float(x), float(y))
    return found


def give(scan: Scan, side: str, points: Mapping[int, Point]) -> None:
    for k, point in points.items():
        node(scan, side).AddControlPoint(*space.to_ras(scan.geometry, point, k))


def show(scan: Scan, landmarks: Mapping[int, Landmarks]) -> None:
    """Leaves one point on each slice: the newest given one, or else the proposal."""
    for side in (ANTERIOR, INFERIOR):
        _keep_newest_given(scan, scan.get(f"{ROLE}.{side}"))
    taken = given(scan, ANTERIOR)
    wanted = {k: found.insertion for k, found in landmarks.items() if found.insertion and k not in taken}
    points = node(scan, ANTERIOR) if wanted else scan.get(f"{ROLE}.{ANTERIOR}")
    for i, ras in reversed(markups.placed(points).items()):
        if _is_proposed(points, i):
            k = markups.slice_of(scan, ras)
            if k in wanted:
                _propose(points, i, space.to_ras(scan.geometry, wanted.pop(k), k))
            else:
                points.RemoveNthControlPoint(i)
    for k, point in wanted.items():
        with slicer.util.NodeModify(points):
            _propose(points, points.AddControlPoint(0, 0, 0), space.to_ras(scan.geometry, point, k))


def erase(scan: Scan, slices: Collection[int]) -> None:
    for points in scan.all(ROLE):
        for i, ras in reversed(markups.placed(points).items()):
            if markups.slice_of(scan, ras) in slices:
                points.RemoveNthControlPoint(i)


def _keep_newest_given(scan: Scan, points: Node) -> None:
    seen = set()
    for i, ras in reversed(markups.placed(points).items()):
        if not _is_proposed(points, i):
            if (k := markups.slice_of(scan, ras)) in seen:
                points.RemoveNthControlPoint(i)
            seen.add(k)


def _propose(points: Node, i: int, ras: np.ndarray) -> None:
    points.SetNthControlPointPosition(i, *ras)
    points.SetNthControlPointDescription(i, _proposal_at(ras))


def _is_proposed(points: Node, i: int) -> bool:
    return points.GetNthControlPointDescription(i) == _proposal_at(np.array(points.GetNthControlPointPosition(i)))


def _proposal_at(ras: np.ndarray) -> str:
    return "proposed at {:.2f}, {:.2f}, {:.2f}".format(*ras)
