"""Puts the views in a scan's own plane, showing its images as they were acquired."""

import numpy as np
import slicer

from t1moco import Geometry
from T1MotionCorrectionLib import layout
from T1MotionCorrectionLib.scene import markups, space
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.space import Node

_AROUND_HEART, _PLANE = 2.3, "Scan"


def frame_image(scan: Scan, k: int, labels: np.ndarray) -> None:
    for name in layout.SLICE_VIEWS:
        heart = np.argwhere(labels.any(0))[:, ::-1]
        frame(layout.slice_node(name), scan.geometry, scan.shape, k, heart, _AROUND_HEART)


def frame(node: Node, geometry: Geometry, shape: tuple[int, ...], k: int, heart: np.ndarray, margin: float) -> None:
    """Around the heart's (point, 2) columns and rows, or else the whole image."""
    low, high = (heart.min(0), heart.max(0)) if len(heart) else (np.zeros(2), np.subtract(shape[:0:-1], 1))
    extent = (high - low + 1) * geometry.pixel_mm * (margin if len(heart) else 1)
    size = np.maximum(node.GetDimensions()[:2], 1)
    with slicer.util.NodeModify(node):
        node.SetXYZOrigin(0, 0, 0)
        node.SetFieldOfView(*(size * (extent / size).max()), 1)
        _set_plane(node, geometry, space.to_ras(geometry, (low + high) / 2, k))


def go_to(scan: Scan, k: int) -> None:
    for name in layout.SLICE_VIEWS:
        node, geometry = layout.slice_node(name), scan.geometry
        _set_plane(node, geometry, space.to_ras(geometry, space.to_indices(geometry, _centre(node))[:2], k))


def current_slice(scan: Scan) -> int:
    return markups.slice_of(scan, _centre(layout.slice_node(layout.BEFORE))) if layout.exists() else 0


def _centre(node: Node) -> np.ndarray:
    return slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS())[:3, 3]


def _set_plane(node: Node, geometry: Geometry, centre: np.ndarray) -> None:
    right, down = (space.ijk_to_ras(geometry)[:3, :2] / geometry.pixel_mm).T
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([right, -down, np.cross(right, -down), centre])
    # By name, the view's own list of orientations leads back to it, and a saved scene reopens with no error.
    node.AddSliceOrientationPreset(_PLANE, slicer.util.vtkMatrixFromArray(matrix[:3, :3]))
    slicer.util.updateVTKMatrixFromArray(node.GetSliceToRAS(), matrix)
    node.UpdateMatrices()
