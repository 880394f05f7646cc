"""Curves and points on a scan's slices."""

import numpy as np
import slicer

from t1moco import InputError
from t1moco.io.contours import polygon_to_mask
from T1MotionCorrectionLib.scene import space
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.space import Node

CURVE, POINTS = "vtkMRMLMarkupsClosedCurveNode", "vtkMRMLMarkupsFiducialNode"
UNMEASURED = "T1MotionCorrection.Unmeasured"
"""The attribute of markups that no number depends on."""
Colour = tuple[float, float, float]


def add(scan: Scan, role: str, class_name: str, title: str, colour: Colour) -> Node:
    node = scan.add(role, class_name, title)
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetSelectedColor(colour)
        display.SetColor(colour)
        display.SetGlyphScale(2.0 if class_name == CURVE else 3.0)
        display.SetPropertiesLabelVisibility(False)
        display.SetPointLabelsVisibility(False)
        display.SetFillVisibility(False)
        display.SetLineColorFadingEnd(2.0)  # mm, so that a curve does not show through on the next slice
    return node


def start_placing(node: Node) -> None:
    """The next clicks in a view add points to it: one to a list of points, and to a curve until a right click."""
    slicer.modules.markups.logic().SetActiveListID(node)
    mode = interaction()
    mode.SetPlaceModePersistence(False)
    mode.SetCurrentInteractionMode(mode.Place)


def interaction() -> Node:
    return slicer.mrmlScene.GetNodeByID("vtkMRMLInteractionNodeSingleton")


def is_being_placed(node: Node) -> bool:
    mode = interaction()
    return (
        mode.GetCurrentInteractionMode() == mode.Place
        and slicer.modules.markups.logic().GetActiveListID() == node.GetID()
    )


def placed(node: Node) -> dict[int, np.ndarray]:
    """By index, the control points, less the one that follows the mouse while placing."""
    indices = range(node.GetNumberOfControlPoints()) if node else ()
    defined = [i for i in indices if node.GetNthControlPointPositionStatus(i) == node.PositionDefined]
    return {i: np.array(node.GetNthControlPointPosition(i)) for i in defined}


def on_slice(scan: Scan, node: Node, ras: np.ndarray) -> tuple[int, np.ndarray]:
    """The slice of (point, 3) positions of the node, and their columns and rows."""
    if not (found := scan.target.flatten(ras * space.RAS_SIGNS)):
        raise InputError(f"'{node.GetName()}' does not lie in one slice. Move or delete it.")
    return found


def enclosed(scan: Scan, curve: Node) -> tuple[int, np.ndarray] | None:
    """A curve's slice and mask; None while it is unfinished."""
    if len(placed(curve)) < 3 or is_being_placed(curve):
        return None
    k, points = on_slice(scan, curve, slicer.util.arrayFromMarkupsCurvePoints(curve))
    return k, polygon_to_mask(points, scan.shape[1:])


def slice_of(scan: Scan, ras: np.ndarray) -> int:
    return round(float(np.clip(space.to_indices(scan.geometry, ras)[2], 0, scan.shape[0] - 1)))
