"""A whole examination: from its files to a study that can save itself."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self, Unpack

from t1moco.analysis.measured import Map
from t1moco.analysis.study import Examination
from t1moco.analysis.study.choices import StudyChoices
from t1moco.errors import InputError
from t1moco.io.reading import Candidate, MapCandidate, Paths, naming, read, survey
from t1moco.io.schema import RECORD, Record
from t1moco.io.study_schema import describe_study, encode_study
from t1moco.io.worklist import REVIEW, digest_of, read_versioned
from t1moco.maps import T1
from t1moco.result import Result
from t1moco.series import Series
from t1moco.settings import SettingsKeywords

# Writers and networks are imported on use: viewing in Slicer must need only what Slicer ships.

_PART_OF_A_VISIT = re.compile(r"(?i)native|pre|post|(pre|post)[-_ ]?contrast|bas(e|al)|mid|ap(ex|ical)|anat")
_BIDS_VISIT = re.compile(r"(?:sub|ses)-[a-zA-Z0-9]+")


class Study(Examination):
    """The `Examination` that `process_study` and `load_study` give."""

    @classmethod
    def of(cls, study: Examination) -> Self:
        """The same study, with these methods."""
        return cls(*(getattr(study, field.name) for field in fields(Examination)))

    def save(self, out: str | Path, overwrite: bool = False, anonymous: bool = False) -> None:
        """Writes the reports, the maps and the DICOM objects as the folder `out`, whole or not at all."""
        from t1moco.io.study_folder import write
        from t1moco.staging import staged

        with staged(Path(out), overwrite) as folder:
            write(self.anonymised() if anonymous else self, folder)


@dataclass(frozen=True, eq=False)
class Visit:
    """One patient's examination in the input, of which only the headers have been read."""

    candidates: tuple[Candidate | MapCandidate, ...]

    def slices(self, failures: dict[str, str], sequence: str | None = None) -> Iterator[Series | Map]:
        """Reads each slice's frames, or its finished map. Why a series can't be read goes into `failures`."""
        for candidate in self.candidates:
            try:
                yield (
                    candidate.load(candidate.sequence or sequence)
                    if isinstance(candidate, Candidate)
                    else candidate.load()
                )
            except InputError as error:
                failures[candidate.name] = _without_paths(str(error), candidate.files)


def find_visits(paths: Paths) -> list[Visit]:
    """The input's examinations. Images that are not DICOM are told apart by their folders, or by BIDS names."""
    found = survey(paths, single_slices=True)
    visits: dict[object, list[Candidate | MapCandidate]] = {}
    candidates: list[Candidate | MapCandidate] = [*found.candidates, *found.maps]
    for candidate in candidates:
        file = candidate.files[0]
        folder = tuple(part for part in file.parent.parts if not _PART_OF_A_VISIT.fullmatch(part))
        visits.setdefault(candidate.study_uid or (folder, *_BIDS_VISIT.findall(file.name)), []).append(candidate)
    if not visits:
        read(paths)  # says why there is none
    return [Visit(tuple(own)) for own in visits.values()]


def map_slice(one: Series | Map, **settings: Unpack[SettingsKeywords]) -> Map:
    """Corrects, fits and outlines frames; outlines a finished T1 map."""
    from t1moco.pipeline import process

    if isinstance(one, Series):
        return process(one, **settings)
    return Result.of(one).with_contours() if one.quantity == T1 else one


def process_study(
    source: Paths | Visit,
    choices: StudyChoices | None = None,
    sequence: str | None = None,
    progress: Callable[[Map], object] | None = None,
    **settings: Unpack[SettingsKeywords],
) -> Study:
    """Maps every slice of one examination. A bad series costs only itself, and is named in `failures`.

    `sequence` is for the series that name none. `progress` is called with each slice as it is finished. The other
    keywords are those of `process`.
    """
    visits: Sequence[Visit] = [source] if isinstance(source, Visit) else find_visits(source)
    if len(visits) > 1:
        raise InputError(f"the input holds {len(visits)} examinations; take each from `find_visits`")
    from t1moco.networks.store import choose_device
    from t1moco.threads import side_by_side

    failures: dict[str, str] = {}

    def attempt(one: Series | Map) -> tuple[str, Map | InputError]:
        try:
            return one.name, map_slice(one, **settings)
        except InputError as error:
            return one.name, error

    maps = []
    with side_by_side(len(visits[0].candidates), choose_device(settings.get("device", "auto"))) as mapped:
        for name, outcome in mapped(attempt, visits[0].slices(failures, sequence)):
            if isinstance(outcome, InputError):
                failures[name] = str(outcome)
            else:
                maps.append(outcome)
                if progress:
                    progress(outcome)
    if not maps:
        raise InputError("no series could be mapped. " + " ".join(f"{name}: {why}." for name, why in failures.items()))
    return Study(tuple(maps), choices or StudyChoices(), failures)


def load_study(out: str | Path) -> Study:
    """Reopens a folder that `Study.save` wrote."""
    from t1moco.io.study_folder import read

    return Study.of(read(Path(out)))


def save_review(folder: str | Path, result: Map, study: Examination) -> None:
    """Saves an edited result in place, with the study of its slices that holds the reader's comment and signature.

    That study's report becomes review.pdf. The summary of the cohort that it lies in is renewed.
    """
    from t1moco.io.report.pdf import to_pdf
    from t1moco.io.report.study_report import study_report
    from t1moco.io.result_folder import write
    from t1moco.io.summary import renew_summary
    from t1moco.staging import staged, staged_file

    review: Record = encode_study(study) | describe_study(study) | {"identity": {}}
    with staged(Path(folder), overwrite=True) as new:
        write(result, new)
        (new / "review.pdf").write_bytes(to_pdf(study_report(study)))
    review["result_digest"] = digest_of(read_versioned(Path(folder, RECORD)))
    # It is no file of the result's own, so the comment outlasts measuring again
    with staged_file(Path(folder, REVIEW)) as partial:
        partial.write_text(json.dumps(review, indent=2, allow_nan=False), encoding="utf-8")
    with naming("the review was saved, but the cohort's summary was not renewed"):
        renew_summary(folder)


def _without_paths(message: str, files: Sequence[Path]) -> str:
    """Exports often name their folders after the patient, and this text goes into the report."""
    for path in (*files, files[0].parent):
        message = message.replace(str(path), "its files")
    return message
