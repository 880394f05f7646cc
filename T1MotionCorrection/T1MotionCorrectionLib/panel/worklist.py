"""Saved results and studies, reviewed one after the other."""

from collections.abc import Callable

import slicer
from slicer.i18n import tr as _

from t1moco import Saved
from T1MotionCorrectionLib.panel import controls
from T1MotionCorrectionLib.panel.session import Session
from T1MotionCorrectionLib.scene.case import Case


class WorklistSection:
    def __init__(self, session: Session, approve: Callable[[Callable[[], None]], None]) -> None:
        self._session, self._ui, self._review = session, session.ui, session.logic.review
        self._ui.wire(
            worklist=lambda: self._open(self._review.worklist[self._ui.worklist.currentIndex]),
            save_back=lambda: self._save(session.the_case),
            next=lambda: approve(lambda: self._save(session.the_case, self._open_next_draft)),
        )

    def start(self, worklist: list[Saved]) -> None:
        self._review.worklist = worklist
        self._open(worklist[0])

    def update(self) -> None:
        case, worklist = self._session.case, self._review.worklist
        folders, own = [str(each.folder) for each in worklist], case and case.option("folder")
        controls.set_items(self._ui.worklist, list(map(_title, worklist)), folders.index(own) if own in folders else -1)
        self._ui.reviewing.visible = bool(worklist or own)
        self.show_progress()

    def show_progress(self) -> None:
        session, case = self._session, self._session.case
        is_open = bool(case and case.in_scene and case.option("folder")) and not session.is_busy
        self._ui.worklist.enabled = not session.is_busy
        self._ui.save_back.enabled = bool(is_open and case and self._review.has_unsaved_work(case))
        self._ui.next.enabled = is_open and bool(session.overview) and not session.is_measuring

    def _open(self, saved: Saved) -> None:
        self._session.redraw()
        self._session.logic.workspace.refresh()
        for case in filter(self._review.has_unsaved_work, self._session.logic.workspace.cases):
            if slicer.util.confirmYesNoDisplay(_("The case that is open has changes. Save them first?")):
                self._save(case, lambda: self._open(saved))
                return
            if not slicer.util.confirmOkCancelDisplay(_("The changes will be lost.")):
                return
        self._session.follow(self._review.start_opening(saved))

    def _save(self, case: Case, then: Callable[[], None] = lambda: None) -> None:
        self._session.follow(self._review.save_back(case), lambda value: then())

    def _open_next_draft(self) -> None:
        worklist, here = self._review.worklist, self._ui.worklist.currentIndex
        if drafts := [each for each in worklist[here + 1 :] + worklist[: max(here, 0)] if not each.approval_text]:
            self._open(drafts[0])
        else:
            self._session.logic.workspace.notice = _("Every case is approved.")


def _title(saved: Saved) -> str:
    return f"{'✓ ' if saved.approval_text else '? ' if saved.doubts else ''}{saved.label}"
