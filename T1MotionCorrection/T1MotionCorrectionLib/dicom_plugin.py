"""Offers T1 mapping series in Slicer's DICOM browser, and leaves every other series to the other plugins."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import slicer
from DICOMLib import DICOMLoadable, DICOMPlugin

from T1MotionCorrectionLib import application

_MODALITY, _MAKER, _TIME, _POSITION = "0008,0060", "0008,0070", "0018,0082", "0020,0032"
_SEQUENCES = "DICOMImageSequencePlugin"
# The multi-volume importer claims such series at 1.0, without their times, and the image sequence plugin up to 1.05.
CERTAIN, POSSIBLE = 1.1, 0.2


class T1MotionCorrectionDICOMPlugin(DICOMPlugin):
    def __init__(self) -> None:
        super().__init__()
        self.loadType = "T1 mapping"

    def examineForImport(self, fileLists: Sequence[Sequence[str]]) -> list[DICOMLoadable]:
        """All series are surveyed together, as scanners store each slice, and the map, as a series of its own.

        Slicer ranks loadables by the series of their first file, so a scan is offered once for each of its series.
        """
        of_mr = [files for files in fileLists if files and application.dicom_value(files[0], _MODALITY) == "MR"]
        ours = [files for files in of_mr if application.dicom_value(files[0], _MAKER) == application.MODULE]
        exported = [loadable for files in ours for loadable in _corrected_frames(files)]
        return exported + self._scans([set(map(Path, files)) for files in of_mr if files not in ours])

    def _scans(self, series: list[set[Path]]) -> list[DICOMLoadable]:
        from t1moco import InputError
        from T1MotionCorrectionLib.worker.loading import visits_in

        try:
            visits = visits_in([file for files in series for file in files])
        except InputError:
            return []
        return [
            _loadable(candidate, files, any(getattr(each, "times_ms", None) is not None for each in candidates))
            for candidates in visits
            for candidate in candidates
            for files in series
            if not getattr(candidate, "defect", None) and files.intersection(candidate.files)
        ]

    def load(self, loadable: DICOMLoadable) -> bool:
        from t1moco import InputError
        from T1MotionCorrectionLib.acquisition import files_of

        if hasattr(loadable, "singleSequence"):
            return slicer.modules.dicomPlugins[_SEQUENCES]().load(loadable)
        logic, candidate = application.module_logic(), loadable.candidate
        same = [each for each in logic.entries if set(files_of(each)) == set(candidate.files)]
        try:
            if loaded := [each for each in same if getattr(each, "source", each).name == candidate.name]:
                logic.select(loaded[0])
            else:
                logic.add(candidate, logic.workspace.case_for(candidate.study_uid, candidate.name))
        except InputError as error:
            application.show_error(str(error))
            return False
        application.open_module()
        return True


def _corrected_frames(files: Sequence[str]) -> list[DICOMLoadable]:
    """Those that we exported load as a plain sequence for each slice. Slicer's own plugins take our other objects."""
    slices: dict[str, list[str]] = {}
    for file in files:
        if application.dicom_value(file, _TIME):
            slices.setdefault(application.dicom_value(file, _POSITION), []).append(file)
    found = [each for own in slices.values() for each in slicer.modules.dicomPlugins[_SEQUENCES]().examineFiles(own)]
    for loadable in found:
        loadable.confidence = CERTAIN
    return found


def _loadable(candidate: Any, series: set[Path], in_mapping_study: bool) -> DICOMLoadable:
    """A finished map is claimed only along with frames: alone, it loads as a plain volume."""
    loadable, why_no_times = DICOMLoadable(), getattr(candidate, "why_no_times", "")
    loadable.files = [str(file) for file in sorted(candidate.files, key=lambda file: file not in series)]
    loadable.candidate, loadable.name = candidate, f"{candidate.name} {candidate.description}"
    loadable.tooltip, loadable.warning = "For the module T1 Motion Correction", why_no_times
    loadable.selected = in_mapping_study and getattr(candidate, "times_ms", ()) is not None
    loadable.confidence = CERTAIN if loadable.selected else POSSIBLE
    return loadable
