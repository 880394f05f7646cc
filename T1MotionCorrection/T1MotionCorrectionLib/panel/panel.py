"""Joins the sections, the views and the logic."""

import qt
import slicer

from T1MotionCorrectionLib import application, layout
from T1MotionCorrectionLib.logic import Logic
from T1MotionCorrectionLib.panel import controls
from T1MotionCorrectionLib.panel.compare import CompareSection
from T1MotionCorrectionLib.panel.correct import CorrectSection
from T1MotionCorrectionLib.panel.flags import FlagsSection
from T1MotionCorrectionLib.panel.load import LoadSection
from T1MotionCorrectionLib.panel.measure import MeasureSection
from T1MotionCorrectionLib.panel.motion import MotionSection
from T1MotionCorrectionLib.panel.read import ReadSection
from T1MotionCorrectionLib.panel.report import ReportSection
from T1MotionCorrectionLib.panel.session import Session
from T1MotionCorrectionLib.panel.worklist import WorklistSection
from T1MotionCorrectionLib.scene.assessment import Assessment
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.views.display import Display
from T1MotionCorrectionLib.worker.studies import Overview

_LOW_WINDOW = 860
_KEYS = {"PgUp": ("slice", -1), "PgDown": ("slice", 1), ",": ("frame", -1), ".": ("frame", 1)}


class Panel:
    def __init__(self, logic: Logic) -> None:
        self._logic, self._shown, self._is_entered = logic, object(), False
        self._folded_probe = False
        self._reading_views: int | None = None
        """The layout that was last asked for."""
        self.session = session = Session(logic, Display(self._show_place, logic.workspace.touch))
        self.root, self._read, report = session.ui.root, ReadSection(session), ReportSection(session)
        worklist = WorklistSection(session, report.approve)
        load = LoadSection(session, worklist.start)
        correct = CorrectSection(session, load.apply_times)
        motion, measure = MotionSection(session, correct.refit), MeasureSection(session)
        self._sections = (load, worklist, correct, self._read, FlagsSection(session, correct.refit), motion, measure)
        self._others = (CompareSection(session), report)
        self._following_place = (self._read, motion, measure)
        session.ui.wire(tabs=session.redraw, slice=self._slide)
        self._keys = [self._shortcut(key, *step) for key, step in _KEYS.items()]
        logic.workspace.listeners.append(self._update)
        logic.progress_listeners += [section.show_progress for section in (correct, report, motion, worklist)]
        logic.workspace.refresh()

    def enter(self) -> None:
        self._set_entered(True)
        self.session.display.forget_choices()
        self._logic.warm_up()
        self._logic.workspace.refresh()

    def exit(self) -> None:
        self._set_entered(False)
        layout.leave()

    def close(self) -> None:
        self._set_entered(False)
        self.session.display.stop()
        self._read.views.stop()
        self._logic.workspace.listeners.clear()
        self._logic.progress_listeners.clear()

    def _set_entered(self, is_entered: bool) -> None:
        self._is_entered, self._reading_views = is_entered, None
        if probe := application.data_probe():  # a laptop has no room for both
            if is_entered and not probe.collapsed and slicer.util.mainWindow().height < _LOW_WINDOW:
                probe.collapsed = self._folded_probe = True
            elif not is_entered and self._folded_probe:
                probe.collapsed = self._folded_probe = False
        for key in self._keys:
            key.enabled = is_entered

    def _shortcut(self, key: str, slider: str, step: int) -> controls.Widget:
        shortcut, widget = qt.QShortcut(qt.QKeySequence(key), self.root), getattr(self.session.ui, slider)
        shortcut.connect("activated()", lambda: widget.enabled and widget.setValue(widget.value + step))
        return shortcut

    def _update(self) -> None:
        session, workspace = self.session, self._logic.workspace
        scan, current = session.scan, self._logic.current
        session.is_new_scan, self._shown = current is not self._shown, current
        session.assessment = workspace.assessment(scan) if scan else Assessment()
        self._update_study(scan)
        try:
            self._arrange(scan)
            session.display.show(scan, session.assessment, [other for other in workspace.scans if other is not scan])
        finally:  # a fault in the views must not leave the last scan's numbers in the panel
            for section in (*self._sections, *self._others):
                section.update()
            self._show_slider()

    def _update_study(self, scan: Scan | None) -> None:
        session, case = self.session, self._logic.workspace.case_of(scan) if scan else None
        session.is_new_case, session.case = case is not session.case, case
        found = self._logic.review.current_overview(case) if case else ""
        session.is_measuring, session.study_problem = found is None, found if isinstance(found, str) else ""
        if found is not None or session.is_new_case:
            session.overview = found if isinstance(found, Overview) else None

    def _arrange(self, scan: Scan | None) -> None:
        """The layout follows the tab. One that the user picks stays until then."""
        wanted = len(self._read.parameters) if self._is_reading else 0
        if not scan:
            self._reading_views = None
        elif self.session.is_measuring and not self.session.overview and self._reading_views and layout.is_shown():
            return  # the next case's values are on their way, and it will be read in the same views
        elif self._is_entered and (wanted != self._reading_views or self.session.is_new_case):
            self._reading_views = wanted
            if not layout.exists():  # they hold the slice on show
                layout.show()
            layout.show(wanted)

    @property
    def _is_reading(self) -> bool:
        ui = self.session.ui
        return bool(self._read.parameters) and ui.tabs.currentIndex in map(
            ui.tabs.indexOf, (ui.read_tab, ui.report_tab)
        )

    def _stops(self) -> list[list[tuple[Scan, int]]]:
        """The slices at each step of the slider."""
        if self._is_reading:
            return self._read.planes
        return [[(scan, k)] for scan in self.session.scans for k in range(scan.shape[0])]

    def _slide(self) -> None:
        self.session.go_to(*self._stops()[self.session.ui.slice.value][0])

    def _show_slider(self) -> None:
        stops, here = self._stops(), (self.session.scan, self.session.display.slice)
        step = next((i for i, slices in enumerate(stops) if here in slices), len(stops) // 2)
        controls.set_slider(self.session.ui.slice, step, max(len(stops) - 1, 0))
        self.session.ui.slice.enabled = bool(stops)

    def _show_place(self) -> None:
        for section in self._following_place:
            section.show_place()
        self._show_slider()
