"""The ways to load, the list of scans, and a scan's sequence and times."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import slicer
from slicer.i18n import tr as _

from t1moco import Saved, Sequence, Series
from t1moco.io.reading import Candidate
from T1MotionCorrectionLib import acquisition, application
from T1MotionCorrectionLib.library import Entry
from T1MotionCorrectionLib.panel import controls
from T1MotionCorrectionLib.panel.session import Session
from T1MotionCorrectionLib.scene.case import Case
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.worker import loading


class LoadSection:
    def __init__(self, session: Session, review: Callable[[list[Saved]], None]) -> None:
        self._review = review
        self._session, self._ui, logic, self._shown_times = session, session.ui, session.logic, ""
        self._ui.scene_sequence.setMRMLScene(slicer.mrmlScene)
        self._ui.wire(
            database=application.open_dicom_browser,
            folder=lambda: self._from_folder(loading.read_folder),
            sample=logic.load_sample_study,
            maps=lambda: self._from_folder(loading.read_t1_maps),
            add_folder=lambda: self._from_folder(loading.read_examinations, session.the_case),
            load_sequence=lambda: logic.load_sequence(self._ui.scene_sequence.currentNode()),
            scan=lambda: logic.select(logic.entries[self._ui.scan.currentIndex]),
            sequence=self._on_sequence,
            times=self._on_typing,
            apply_times=self.apply_times,
        )

    def update(self) -> None:
        session, ui, logic = self._session, self._ui, self._session.logic
        current, entries, scan = logic.current, logic.entries, session.scan
        controls.set_items(ui.scan, list(map(_title, entries)), entries.index(current) if current else None)
        ui.scan.visible, ui.add_folder.enabled = bool(entries), bool(scan)
        timed = current.series if isinstance(current, Scan) else current
        notes = [*timed.notes, *timed.doubts.values()] if isinstance(timed, Series) else []
        controls.say(ui.summary, _summary(current) if current else "", *notes)
        waiting = _what_is_missing(current) if isinstance(current, Candidate) else ""
        of_scan = (scan.notice, session.assessment.problem) if scan else ()
        controls.say(ui.notice, logic.workspace.refusal, logic.workspace.notice, waiting, *of_scan)
        self._show_acquisition(timed)
        if waiting and session.is_new_scan:
            ui.tabs.setCurrentWidget(ui.more_tab)
        theirs = acquisition.sequences_in_scene()
        controls.offer_only(ui.scene_sequence, theirs)
        ui.load_sequence.enabled = bool(theirs)

    def apply_times(self) -> None:
        if current := self._session.logic.current:
            typed = self._ui.times.toPlainText()
            sequence = [*Sequence, None][self._ui.sequence.currentIndex]
            self._session.logic.set_acquisition(current, sequence, None if typed == self._shown_times else typed)
            self._shown_times, self._session.has_unapplied_times = "", False
            self._session.redraw()

    def _from_folder(self, read: Callable[[Path], loading.Contents], case: Case | None = None) -> None:
        if folder := application.ask_for_folder(_("The folder of the examination, or of saved results")):
            job = self._session.logic.start_loading(read, folder.absolute(), case)
            self._session.follow(job, lambda found: isinstance(found[0], Saved) and self._review(found))

    def _show_acquisition(self, timed: Series | Candidate | None) -> None:
        session, times = self._session, _times_text(timed.times_ms if timed else None)
        if session.is_new_scan or times != self._shown_times:
            self._shown_times, session.has_unapplied_times = times, False
            with controls.silent(self._ui.times):
                self._ui.times.setPlainText(times)
        if session.is_new_scan or isinstance(timed, Series):
            self._ui.sequence.currentIndex = list(Sequence).index(timed.sequence) if timed and timed.sequence else -1
        self._ui.sequence.enabled = self._ui.times.enabled = timed is not None
        self._ui.apply_times.enabled = session.has_unapplied_times or isinstance(timed, Candidate)

    def _on_sequence(self) -> None:
        self._session.redraw()
        if self._session.scan:
            self.apply_times()

    def _on_typing(self) -> None:
        self._session.has_unapplied_times = self._ui.times.toPlainText() != self._shown_times
        self._session.logic.workspace.refresh()


def _title(entry: Entry) -> str:
    return entry.label if isinstance(entry, Scan) else f"{entry.name} · {entry.description} (incomplete)"


def _summary(entry: Entry) -> str:
    if isinstance(entry, Candidate):
        return f"{_slices(entry.slices)} of {entry.frames} frames."
    if not (series := entry.series):
        return f"A finished map of {_slices(entry.shape[0])}, without its frames."
    name = series.sequence.name.replace("SHM", "ShM")
    times, (slices, frames) = series.times_ms, series.times_ms.shape
    span = f"{times.min():.0f} to {times.max():.0f} ms"
    return f"{name}, {_slices(slices)} of {frames} frames. Times: {span} ({series.times_source})."


def _slices(count: int) -> str:
    return f"{count} slice{'s' * (count != 1)}"


def _what_is_missing(candidate: Candidate) -> str:
    needs = [f"Type the times: {candidate.why_no_times}."] * (candidate.times_ms is None)
    needs += [f"Choose the sequence: {candidate.why_no_sequence}."] * (candidate.sequence is None)
    return " ".join(needs) or f"Correct the times or the sequence: {candidate.problem}."


def _times_text(times_ms: np.ndarray | None) -> str:
    lines = [] if times_ms is None else [", ".join(f"{time:.10g}" for time in row) for row in times_ms]
    return "\n".join(lines[:1] if len(set(lines)) == 1 else lines)
