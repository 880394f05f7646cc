"""Reads files for the scene. It needs no Slicer, so that the worker can do it while the window stays free."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

import t1moco
from t1moco import T1, InputError, Map, Saved, Sequence, Series
from t1moco.io import study_schema
from t1moco.io.reading import Candidate, MapCandidate, Paths, read, read_maps, survey
from t1moco.io.schema import Record


@dataclass(frozen=True, eq=False)
class Found:
    """One series of the input."""

    name: str
    study_uid: str
    content: Series | Map | Candidate | InputError
    """A candidate waits for its times or its sequence."""
    headers: dict[str, Any] = field(default_factory=dict)
    """What its files said, before the user changed anything."""
    origin: str = ""
    """Tells apart scans that name no patient."""


@dataclass(frozen=True, eq=False)
class Contents:
    """Of a folder: examinations, or else finished T1 maps, or saved results."""

    visits: list[list[Found]] = field(default_factory=list)
    maps: list[Map] = field(default_factory=list)
    saved: list[Saved] = field(default_factory=list)


def visits_in(paths: Paths) -> list[list[Candidate | MapCandidate]]:
    """An input with one sound series keeps its slices together. Empty if it has no frames."""
    found = survey(paths)
    if len(found.candidates) == 1 and not (found.maps or found.candidates[0].defect):
        return [[found.candidates[0]]]
    return [list(visit.candidates) for visit in t1moco.find_visits(paths)] if found.candidates or found.maps else []


def read_series(
    candidate: Candidate, sequence: Sequence | str | None = None, times_ms: ArrayLike | None = None
) -> Found:
    series, file = candidate.load(sequence, times_ms), candidate.files[0]
    headers = {name: getattr(candidate, name) for name in ("files", "sequence", "times_ms", "times_source", "doubts")}
    origin = f"{file.parent.name}/{file.name}" if file.parent.name and not series.dicom else ""
    return Found(candidate.name, candidate.study_uid, series, headers, origin)


def read_candidate(candidate: Candidate | MapCandidate) -> Found:
    try:
        if isinstance(candidate, MapCandidate):
            return Found(candidate.name, candidate.study_uid, candidate.load(), {"files": candidate.files})
        if candidate.problem and not candidate.defect:
            return Found(candidate.name, candidate.study_uid, candidate)
        return read_series(candidate)
    except InputError as error:
        return Found(candidate.name, candidate.study_uid, error)


def read_examinations(paths: Paths) -> Contents:
    if visits := visits_in(paths):
        return Contents([[*map(read_candidate, candidates)] for candidates in visits])
    try:
        return read_t1_maps(paths)
    except InputError:
        read(paths)  # raises, with the reasons why everything was passed over
        raise


def read_t1_maps(paths: Paths) -> Contents:
    return Contents(maps=[finished for finished in read_maps(paths) if finished.quantity == T1])


def read_folder(folder: Path) -> Contents:
    return Contents(saved=saved) if (saved := t1moco.find_saved(folder)) else read_examinations(folder)


def read_saved(saved: Saved) -> tuple[list[Map], Record]:
    """Its maps, and what the reader chose."""
    if saved.is_study:
        study = t1moco.load_study(saved.folder)
        return list(study.slices), study_schema.encode_study(study)
    return [t1moco.load(saved.folder)], t1moco.load_review(saved.folder) or {}
