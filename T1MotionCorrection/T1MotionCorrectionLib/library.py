"""The loaded scans, and the ways to load one."""

from collections.abc import Iterable
from dataclasses import replace

from numpy.typing import ArrayLike

from t1moco import InputError, Sequence, Series, phantom
from t1moco.io.reading import Candidate, MapCandidate, Paths, survey
from T1MotionCorrectionLib import acquisition
from T1MotionCorrectionLib.scene.case import Case
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.space import Node
from T1MotionCorrectionLib.scene.workspace import Workspace
from T1MotionCorrectionLib.steps import Steps, at_once
from T1MotionCorrectionLib.worker import loading
from T1MotionCorrectionLib.worker.loading import Contents, Found

Entry = Scan | Candidate
"""A candidate is a series that waits for its times or its sequence."""
_SHOWN = "T1MotionCorrection.Shown"  # so that a saved scene reopens on the same scan


class Library:
    def __init__(self) -> None:
        self.workspace = Workspace(self._on_scene_close)
        self._waiting: dict[Candidate, Case | None] = {}
        self._current: Entry | None = None

    @property
    def entries(self) -> list[Entry]:
        return [*self.workspace.scans, *self._waiting]

    @property
    def current(self) -> Entry | None:
        """The one that the panel and the views show."""
        entries = self.entries
        if self._current not in entries:
            shown = [scan for scan in self.workspace.scans if scan.node.GetAttribute(_SHOWN)]
            self._current = (shown or entries or [None])[-1]
        return self._current

    def select(self, entry: Entry) -> None:
        self._current, self.workspace.notice = entry, ""
        for scan in self.workspace.scans:
            scan.node.SetAttribute(_SHOWN, "true" if scan is entry else None)
        self.workspace.touch()

    def load(self, paths: Paths) -> list[Entry]:
        """Every mapping series in DICOM, NIfTI or NRRD files and folders; where there is none, the finished T1 maps."""
        if not (candidates := survey(paths).candidates):
            return self.load_study(paths)
        return at_once(self._adding_all([(loading.read_candidate(each), None) for each in candidates]))

    def load_study(self, paths: Paths) -> list[Entry]:
        """Each examination in the input as a case, slice by slice and with the scanner's finished maps."""
        return at_once(self.taking_in(loading.read_examinations(paths)))

    def add_to_case(self, case: Case, paths: Paths) -> list[Entry]:
        """For files that don't say which visit they belong to."""
        return at_once(self.taking_in(loading.read_examinations(paths), case))

    def taking_in(self, contents: Contents, case: Case | None = None) -> Steps[list[Entry]]:
        """Into that case, or else each visit into its own."""
        visits = contents.visits or [[Found(each.name, "", each) for each in contents.maps]]
        if case:
            return self._adding_all([(self._joining(each, case), case) for visit in visits for each in visit])
        cases = (self.workspace.case_for(own[0].study_uid, own[0].name) if contents.visits else None for own in visits)
        return self._adding_all((each, own) for visit, own in zip(visits, cases, strict=True) for each in visit)

    def load_sample_study(self) -> Case:
        """A simulated heart with a scar, before and after contrast."""
        case = self.workspace.case_for("", "")
        scans = [self.add_series(series) for series in phantom.sample_study()]
        for scan in scans:
            case.take(scan)
        case.choose(haematocrit=phantom.HAEMATOCRIT)
        self.select(scans[0])
        return case

    def load_maps(self, paths: Paths) -> list[Scan]:
        """T1 maps that a scanner finished, to measure them without their frames."""
        entries = at_once(self.taking_in(loading.read_t1_maps(paths)))
        return [each for each in entries if isinstance(each, Scan)]

    def load_sample(self) -> Scan:
        return self.add_series(phantom.sample())

    def load_sequence(self, sequence: Node) -> list[Entry]:
        if files := acquisition.dicom_files(sequence):
            return self.load(files)
        return [self.add(acquisition.candidate_of_sequence(sequence))]

    def add_series(self, series: Series) -> Scan:
        bare = acquisition.candidate_of(series, series.name, series.description)
        known = replace(bare, sequence=series.sequence, times_ms=series.times_ms, times_source=series.times_source)
        self.select(scan := at_once(_creating(loading.read_series(known))))
        return scan

    def add(self, candidate: Candidate | MapCandidate, case: Case | None = None) -> Entry:
        self.select(entry := at_once(self._adding(loading.read_candidate(candidate), case)))
        return entry

    def set_acquisition(
        self, entry: Entry, sequence: Sequence | str | None = None, times_ms: ArrayLike | None = None
    ) -> Scan:
        """Completes a waiting series, or changes a scan and withdraws its result."""
        if isinstance(entry, Scan):
            acquisition.change(entry, sequence, times_ms)
            return entry
        self.select(scan := at_once(_creating(loading.read_series(entry, sequence, times_ms))))
        if case := self._waiting.pop(entry):
            case.take(scan)
        return scan

    def _joining(self, found: Found, case: Case) -> Found:
        if found.study_uid != case.option("study_uid"):
            raise InputError("These scans belong to another study.")
        taken, content = {scan.source.name for scan in self.workspace.scans_of(case)}, found.content
        if found.name not in taken or isinstance(content, InputError):
            return found
        return replace(found, name=(name := f"{found.name}-{len(taken) + 1}"), content=replace(content, name=name))

    def _adding(self, found: Found, case: Case | None) -> Steps[Entry]:
        if case:  # the report names it, unless it gets its map after all
            case.note_failure(found.name, "its files could not be read, or lack the times or the sequence")
        if isinstance(found.content, Candidate):
            self._waiting[found.content] = case
            return found.content
        scan = yield from _creating(found)
        if case:
            case.take(scan)
        return scan

    def _adding_all(self, series: Iterable[tuple[Found, Case | None]]) -> Steps[list[Entry]]:
        entries, refusals = [], []
        with self.workspace.paused():
            for found, case in series:
                try:
                    entries.append((yield from self._adding(found, case)))
                except InputError as error:
                    refusals.append(str(error))
        if not entries:
            raise InputError("\n".join(refusals) or "There is no T1 mapping series in it.")
        self.select(entries[0])
        self.workspace.notice = "\n".join(f"Not loaded: {refusal}" for refusal in refusals)
        return entries

    def _on_scene_close(self) -> None:
        self._waiting.clear()
        self.workspace.notice = ""


def _creating(found: Found) -> Steps[Scan]:
    if isinstance(found.content, InputError):
        raise found.content
    assert not isinstance(found.content, Candidate)
    scan = yield from Scan.creating(found.content, found.origin)
    scan.set_option("found", found.headers)
    return scan
