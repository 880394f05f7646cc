"""The contours that are measured: a segmentation, which starts as the automatic one and takes the user's edits."""

import numpy as np
import slicer

from t1moco import MYOCARDIUM, POOL
from t1moco.io.contours import masks_to_labels
from T1MotionCorrectionLib import application
from T1MotionCorrectionLib.scene import segments
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.space import Node

ROLE = "drawn.contours"
# Two greens: the outlines coincide along the endocardium, where red and green would mix to the manual contours' yellow.
_SEGMENTS = {MYOCARDIUM: ("Myocardium", (0.24, 1.0, 0.43)), POOL: ("Blood pool", (0.1, 0.75, 0.45))}
_IDS = {value: name for value, (name, _) in _SEGMENTS.items()}
_USERS_MODE = "T1MotionCorrection.OverwriteMode"


def node(scan: Scan) -> Node:
    if not (segmentation := scan.get(ROLE)):
        segmentation = scan.add(ROLE, "vtkMRMLSegmentationNode", "contours")
        segmentation.CreateDefaultDisplayNodes()
        segmentation.GetDisplayNode().SetVisibility2DFill(False)
    if scan.t1_node:
        segmentation.SetReferenceImageGeometryParameterFromVolumeNode(scan.t1_node)
    for name, colour in _SEGMENTS.values():
        if not segmentation.GetSegmentation().GetSegment(name):
            segmentation.GetSegmentation().AddEmptySegment(name, name, colour)
    return segmentation


def labels(scan: Scan) -> np.ndarray:
    if not (segmentation := scan.get(ROLE)):
        return np.zeros(scan.shape, np.uint8)
    masks = {name: segments.read(scan, segmentation, name) for name in (_IDS[POOL], _IDS[MYOCARDIUM])}
    if (both := np.logical_and(*masks.values())).any():  # the one that was painted last has them
        older = min(masks, key=lambda name: segments.modified(segmentation, name))
        masks[older] &= ~both
        segments.write(scan, segmentation, older, masks[older])
    return masks_to_labels(*masks.values())


def editor_settings() -> Node:
    """Segment Editor's; None until it has been opened."""
    return slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")


def keep_segments_apart() -> None:
    """While Segment Editor is on a scan's contours, no segment erases another: a region would eat into the wall."""
    editor = editor_settings()
    edited, users_mode = editor.GetSegmentationNode(), editor.GetAttribute(_USERS_MODE)
    is_ours = edited and any(edited is scan.GetNodeReference(ROLE) for scan in application.scan_nodes())
    if is_ours and not users_mode:
        editor.SetAttribute(_USERS_MODE, str(editor.GetOverwriteMode()))
        editor.SetOverwriteMode(editor.OverwriteNone)
    elif users_mode and not is_ours:
        editor.RemoveAttribute(_USERS_MODE)
        editor.SetOverwriteMode(int(users_mode))


def set_labels(scan: Scan, new: np.ndarray) -> None:
    segmentation = node(scan)
    with slicer.util.NodeModify(segmentation):
        for value, name in _IDS.items():
            segments.write(scan, segmentation, name, new == value)


def automatic(scan: Scan) -> np.ndarray:
    found = result.labels if (result := scan.result) else None
    return np.zeros(scan.shape, np.uint8) if found is None else found


def edited_slices(scan: Scan) -> list[int]:
    """With those that were edited before the result was saved and opened again."""
    earlier = result.edited_slices if (result := scan.result) else []
    return sorted({*earlier, *np.flatnonzero((labels(scan) != automatic(scan)).any((1, 2))).tolist()})


def added_segments(scan: Scan) -> list[str]:
    """The IDs of those that the user added in Segment Editor."""
    segmentation = scan.get(ROLE)
    ids = segmentation.GetSegmentation().GetSegmentIDs() if segmentation else ()
    return [name for name in ids if name not in _IDS.values()]
