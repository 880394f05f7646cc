"""The scans in the scene. It watches their nodes, and soon after a change assesses the scan again."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import qt
import slicer
import vtk

from T1MotionCorrectionLib import application
from T1MotionCorrectionLib.scene import contours, ecv_map, hierarchy, markups, results
from T1MotionCorrectionLib.scene.assessment import Assessment, assessing
from T1MotionCorrectionLib.scene.case import Case
from T1MotionCorrectionLib.scene.scan import READABLE_VERSIONS, Scan
from T1MotionCorrectionLib.scene.space import Node
from T1MotionCorrectionLib.scene.stored import STORED, AlteredError
from T1MotionCorrectionLib.steps import Steps, at_once

_DELAY_MS, _STEP_MS = 20, 2


class Watcher:
    """Observes VTK objects, until it is stopped."""

    def __init__(self) -> None:
        self._tags: list[tuple[Node, int]] = []

    def watch(self, subject: Node, events: Iterable[int], callback: Callable[[], None]) -> None:
        self._tags += [(subject, subject.AddObserver(event, lambda *_: callback())) for event in events]

    def stop(self) -> None:
        for subject, tag in self._tags:
            subject.RemoveObserver(tag)
        self._tags = []


class Workspace:
    def __init__(self, on_close: Callable[[], None]) -> None:
        self.listeners: list[Callable[[], None]] = []
        self.notice = ""
        self._scans: list[Scan] = []
        self._cases: list[Case] = []
        self._assessments: dict[Scan, Assessment] = {}
        self._begun: dict[Scan, Steps[Assessment]] = {}
        self._is_refreshing = self._is_closed = self._is_paused = False
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._step)
        self._scene_watcher, self._node_watcher, scene = Watcher(), Watcher(), slicer.mrmlScene
        self._scene_watcher.watch(scene, [scene.StartCloseEvent], on_close)
        arrivals = [scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent]
        self._scene_watcher.watch(scene, arrivals, self.touch)
        self.touch()

    @property
    def scans(self) -> list[Scan]:
        if not slicer.mrmlScene.IsImporting():  # its nodes are not all there yet
            self._scans = [Scan.of(node) for node in application.scan_nodes() if _is_readable(node)]
        return list(self._scans)

    @property
    def cases(self) -> list[Case]:
        known = {case.node: case for case in self._cases}
        self._cases = [known.get(node) or Case(node) for node in Case.nodes()]
        return list(self._cases)

    def scans_of(self, case: Case) -> list[Scan]:
        by_node = {scan.node: scan for scan in self.scans}
        return [by_node[node] for node in case.scan_nodes if node in by_node]

    def case_of(self, scan: Scan) -> Case:
        """A scan that has none joins the other scans of its DICOM study."""
        if own := next((case for case in self.cases if scan.node in case.scan_nodes), None):
            return own
        (case := self.case_for(scan.study_uid, scan.source.name)).take(scan)
        return case

    def case_for(self, study_uid: str, name: str) -> Case:
        """A series that is loaded a second time starts another."""
        for case in reversed(self.cases) if study_uid else ():
            if case.option("study_uid") == study_uid and all(each.source.name != name for each in self.scans_of(case)):
                return case
        Case.create(study_uid)
        return self.cases[-1]

    def removing(self, case: Case) -> Steps[None]:
        """With its scans, and all that is theirs."""
        for view in case.all("view"):
            case.discard(view)
            yield
        for scan in self.scans_of(case):
            folder = hierarchy.folder_of(scan.t1_node or scan.get("source.frames.shown"))
            # The browser goes first, or it would bring back the volumes that show its sequences.
            for node in dict.fromkeys([*scan.all("source.browser"), *reversed(scan.all()), scan.node]):
                scan.discard(node)
                yield
            hierarchy.remove_empty(folder)
        case.discard(case.node)

    @property
    def refusal(self) -> str:
        """Of scans that a later release saved. Their nodes are left as they are."""
        names = ", ".join(node.GetName() for node in application.scan_nodes() if not _is_readable(node))
        return names and f"A newer version of this extension saved {names}. Update the extension to open that."

    @property
    def is_settled(self) -> bool:
        return not self._timer.isActive()

    def assessment(self, scan: Scan) -> Assessment:
        if scan not in self._assessments:
            self._begun.pop(scan, None)
            self._assessments[scan] = at_once(assessing(scan))
        return self._assessments[scan]

    def assessing(self, scan: Scan) -> Steps[None]:
        """Of a new scan, while the workspace is paused."""
        self._assessments[scan] = yield from assessing(scan)

    def touch(self, scan: Scan | None = None) -> None:
        if not (self._is_refreshing or self._is_closed):
            self._assessments.pop(scan, None)  # type: ignore[arg-type]
            self._begun.clear()
            self._timer.start(_DELAY_MS)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """While scans come or go in several steps, the panel is not shown the states in between."""
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False
            self.touch()

    def refresh(self) -> None:
        self._timer.stop()
        if slicer.mrmlScene.IsBatchProcessing() or self._is_refreshing or self._is_paused:
            return
        with self._unwatched():
            scans = [scan for scan in self.scans if self._is_sound(scan)]
            self._assessments = {scan: self.assessment(scan) for scan in scans}
            for scan in scans:
                ecv_map.current(scan, scans)
                self.case_of(scan)
            for listener in self.listeners:
                listener()

    def _step(self) -> None:
        """Measures in small steps, and draws in one of its own, so that the window is not held up."""
        scan = next((scan for scan in self.scans if scan not in self._assessments and scan.is_readable), None)
        if scan is None or self._is_paused:
            self.refresh()
            return
        with self._unwatched():
            try:
                next(self._begun.setdefault(scan, assessing(scan)))
            except StopIteration as end:
                self._assessments[scan] = end.value
                del self._begun[scan]
        self._timer.start(_STEP_MS)

    @contextmanager
    def _unwatched(self) -> Iterator[None]:
        """Our own changes to the scene call for no further refresh."""
        self._is_refreshing = True
        try:
            yield
        finally:
            self._is_refreshing = False
            self._watch_nodes()

    def close(self) -> None:
        """For good: beside its successor after a reload, each would answer the other's changes without end."""
        self._is_closed = True
        self._timer.stop()
        self._scene_watcher.stop()
        self._node_watcher.stop()

    def _is_sound(self, scan: Scan) -> bool:
        """A scan whose frames are gone or changed is given up, with all that came from them."""
        try:
            scan.stored["source"].read()
        except AlteredError as error:
            self.notice = f"{error} The scan and its results were withdrawn: load it again."
            logging.warning(self.notice)
            results.give_up(scan)
        return scan.in_scene

    def _watch_nodes(self) -> None:
        watcher, interaction = self._node_watcher, markups.interaction()
        watcher.stop()
        if editor := contours.editor_settings():
            watcher.watch(editor, [vtk.vtkCommand.ModifiedEvent], contours.keep_segments_apart)
            contours.keep_segments_apart()
        for case in self.cases:
            watcher.watch(case.node, [vtk.vtkCommand.ModifiedEvent], self.touch)
        for scan in self._scans:
            touch, owner = partial(self.touch, scan), scan.node
            watcher.watch(owner, [vtk.vtkCommand.ModifiedEvent, owner.ReferenceRemovedEvent], touch)
            watcher.watch(interaction, [interaction.InteractionModeChangedEvent], touch)
            for node in scan.all():
                watcher.watch(node, _edits_of(node), touch)


def _is_readable(node: Node) -> bool:
    return node.GetAttribute(application.SCAN_ATTRIBUTE) in READABLE_VERSIONS


def _edits_of(node: Node) -> list[int]:
    """The events by which the node tells of a change that bears on a number."""
    modified, moved = vtk.vtkCommand.ModifiedEvent, slicer.vtkMRMLTransformableNode.TransformModifiedEvent
    if node.GetAttribute(STORED):
        return [modified, moved, node.ImageDataModifiedEvent] if node.IsA("vtkMRMLVolumeNode") else [modified]
    if node.IsA("vtkMRMLMarkupsNode") and not node.GetAttribute(markups.UNMEASURED):
        changes = [node.PointModifiedEvent, node.PointRemovedEvent, node.PointPositionDefinedEvent]
        return [modified, moved, node.PointEndInteractionEvent, *changes]
    if node.IsA("vtkMRMLSegmentationNode"):
        events = slicer.vtkSegmentation
        return [
            moved,
            events.SourceRepresentationModified,
            events.SegmentModified,
            events.SegmentAdded,
            events.SegmentRemoved,
        ]
    return [moved] if node.IsA("vtkMRMLVolumeNode") else []
