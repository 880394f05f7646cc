"""A case as a study: its values, its approval, and the saved cases that wait for review."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import t1moco
from t1moco import InputError, Map, Result, Saved
from t1moco.io.schema import Record
from T1MotionCorrectionLib import install
from T1MotionCorrectionLib.library import Library
from T1MotionCorrectionLib.scene import measuring, results
from T1MotionCorrectionLib.scene.case import Case
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.steps import Steps, at_once
from T1MotionCorrectionLib.worker import loading, studies
from T1MotionCorrectionLib.worker.client import Job, Worker
from T1MotionCorrectionLib.worker.mailbox import Reply
from T1MotionCorrectionLib.worker.studies import Edit, Overview, Request

Submit = Callable[[str, Callable, tuple, Callable], Job]


class Review:
    def __init__(self, library: Library, worker: Worker, submit: Submit) -> None:
        self._library, self._workspace, self._worker, self._submit = library, library.workspace, worker, submit
        self.worklist: list[Saved] = []
        self._sent: set[str] = set()
        self._latest: tuple[int, Reply] | None = None
        self._measuring: Job | None = None

    @property
    def is_settled(self) -> bool:
        return not self._measuring

    def mapped(self, case: Case) -> list[Scan]:
        """The scans that its study is made of."""
        return [scan for scan in self._workspace.scans_of(case) if scan.is_mapped]

    def overview(self, case: Case) -> Job:
        """Gives the study's values, flags and decisions."""
        return self._ask("", studies.overview, case)

    def current_overview(self, case: Case) -> Overview | str | None:
        """Or why there is none. None while the worker is making it: the workspace's listeners then hear of it."""
        if problems := [each for scan in self.mapped(case) if (each := self._workspace.assessment(scan).problem)]:
            return problems[0]
        if not self.mapped(case):
            return ""
        if self._latest and self._latest[0] == self._stamp(case):
            return self._latest[1].error or self._latest[1].value
        if not self._measuring:
            self._measure(case)
        return None

    def use(self, case: Case, name: str) -> Job:
        """Lets this slice count, in place of its repeats."""
        return self._ask("Choosing", studies.use, case, name, accept=lambda choices: case.amend(choices=choices))

    def sign(self, case: Case, reader: str) -> Job:
        """Approves the study as it is now. Any later change withdraws that."""
        self.check_whole(case)
        return self._ask("Approving", studies.sign, case, reader, accept=lambda signed: case.amend(signature=signed))

    def check_whole(self, case: Case) -> None:
        failed = case.record["failures"]
        for scan in self._workspace.scans_of(case):
            if not scan.is_mapped and scan.source.name not in failed:
                raise InputError(f"{scan.source.name} has no map yet. Correct it first.")

    def request(self, case: Case, edited_in: Callable[[Scan], Result | None] = measuring.edited) -> Request:
        """It must go to the worker at once. By default, it reads the scene anew."""
        if not (scans := self.mapped(case)):
            raise InputError("This study has no map yet. Correct it first.")
        sent, edits = self._sent if self._worker.is_running else set(), []
        for scan in scans:
            if not ((edited := edited_in(scan)) and (result := scan.result)):
                raise InputError(f"The result of {scan.source.name} was withdrawn. Correct it again.")
            labels = edited.labels if result.labels is not None or np.any(edited.labels) else None
            edits.append(Edit(scan.token, None if scan.token in sent else replace(result), labels, edited.choices))
        self._sent = {edit.token for edit in edits}
        return Request(edits, case.record)

    def open_saved(self, saved: Saved) -> Case:
        """In place of the case that was opened before it, whether that was saved or not."""
        return at_once(self._restoring(saved, *loading.read_saved(saved)))

    def start_opening(self, saved: Saved) -> Job:
        """The same, while the window stays free."""
        return self._worker.submit("Opening", loading.read_saved, (saved,), lambda read: self._restoring(saved, *read))

    def has_unsaved_work(self, case: Case) -> bool:
        return bool(case.option("folder")) and case.option("saved") != self._stamp(case)

    def save_back(self, case: Case) -> Job:
        """Into the folder that it was opened from, and into its cohort's summary."""
        self.check_whole(case)
        install.complete()
        folder, stamp = Path(case.option("folder")), self._stamp(case)

        def accept(_: None) -> None:
            case.set_option("saved", stamp)
            (now,) = t1moco.find_saved(folder)
            self.worklist = [
                replace(now, label=each.label) if each.folder == folder else each for each in self.worklist
            ]

        return self._submit(
            "Saving", studies.save_review, (self.request(case), folder, case.option("is_study")), accept
        )

    def _restoring(self, saved: Saved, maps: list[Map], record: Record) -> Steps[Case]:
        """A case that is not whole must never be saved over its folder, so it goes if the steps are broken off."""
        workspace = self._workspace
        with workspace.paused():
            for old in [each for each in workspace.cases if each.option("folder")]:
                old.set_option("folder", None)
                yield from workspace.removing(old)
            known, case = set(workspace.scans), workspace.case_for("", "")
            try:
                for each in maps:
                    case.take(scan := (yield from results.restoring(Result.of(each), saved.folder.name)))
                    yield from workspace.assessing(scan)
            except BaseException:
                for unfinished in set(workspace.scans) - known - set(workspace.scans_of(case)):
                    case.take(unfinished)
                at_once(workspace.removing(case))
                raise
        case.amend(**{key: record[key] for key in case.record if key in record})
        case.set_option("folder", saved.folder)
        case.set_option("is_study", saved.is_study)
        case.set_option("saved", self._stamp(case))
        self._library.select(workspace.scans_of(case)[0])
        return case

    def _measure(self, case: Case) -> None:
        stamp = self._stamp(case)

        def ended(reply: Reply) -> None:
            self._measuring = None
            if not reply.is_cancelled:
                self._latest = stamp, reply
            self._workspace.touch()

        request = self.request(case, lambda scan: self._workspace.assessment(scan).findings)
        self._measuring = self._worker.submit("", studies.overview, (request,), lambda value: value)
        self._measuring.on_end.append(ended)

    def _ask(self, title: str, function: Callable, case: Case, *others: object, accept: Callable | None = None) -> Job:
        """These jobs need nothing that Slicer lacks. One with `accept` holds only for the case as it was."""
        stamp = self._stamp(case)

        def accept_if_unchanged(value: Any) -> Any:
            if accept and not (case.in_scene and self._stamp(case) == stamp):
                raise InputError("The study was changed meanwhile. Look at it, and try again.")
            return accept(value) if accept else value

        return self._worker.submit(title, function, (self.request(case), *others), accept_if_unchanged)

    def _stamp(self, case: Case) -> int:
        """Changes with anything that the study depends on."""
        parts: list[object] = [case.node.GetParameter("record")]
        for scan in self.mapped(case):
            edited = self._workspace.assessment(scan).findings
            parts += [scan.token, edited and (measuring.checksums(edited), edited.choices.reference_range)]
        return zlib.crc32(repr(parts).encode())
