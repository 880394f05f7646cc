"""Two readers' copies of one cohort, slice by slice."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from t1moco.analysis.comparison import Agreement, agreement
from t1moco.analysis.measured import Map
from t1moco.analysis.measurements import WALL
from t1moco.errors import InputError
from t1moco.io import result_folder, study_folder
from t1moco.io.schema import RECORD
from t1moco.io.worklist import Saved, find_saved


@dataclass(frozen=True)
class SliceAgreement:
    case: str
    """Its folder within A."""
    slice: str
    contours: Agreement
    reported: tuple[float, float]
    """The myocardium's value as each reader's result gives it; NaN where it has none."""
    same_reference: bool
    """If not, the two maps show the heart where different frames had it, so their contours differ anyway."""


@dataclass
class ReaderAgreement:
    slices: list[SliceAgreement] = field(default_factory=list)
    """Those that either reader outlined, the lowest Dice first."""
    only_in_a: list[str] = field(default_factory=list)
    only_in_b: list[str] = field(default_factory=list)


def compare_readers(a: Path, b: Path) -> ReaderAgreement:
    """Cases are paired by their pixels, whatever their folders are called. One pair is in memory at a time."""
    ours, theirs, found = _by_pixels(a), _by_pixels(b), ReaderAgreement()
    if not ours.keys() & theirs.keys():
        raise InputError(f"{a} and {b}: have no scan in common")
    for key, saved in ours.items():
        if key not in theirs:
            found.only_in_a.append(_place(saved, a))
            continue
        others = _measured(theirs[key])
        for fingerprint, first in _measured(saved).items():
            found.slices += _slices(_place(saved, a), first, others[fingerprint])
    found.only_in_b = [_place(saved, b) for key, saved in theirs.items() if key not in ours]
    found.slices.sort(key=lambda each: np.nan_to_num(each.contours.dice))
    return found


def _place(saved: Saved, cohort: Path) -> str:
    return saved.folder.relative_to(cohort).as_posix()


def _by_pixels(cohort: Path) -> dict[tuple, Saved]:
    """A scan that a cohort holds twice is paired in the order of its folders."""
    cases: dict[tuple, Saved] = {}
    copies: dict[frozenset[str], int] = {}
    for saved in sorted(find_saved(cohort), key=lambda each: each.folder):
        folders = (
            [path.parent for path in saved.folder.glob(f"slices/*/{RECORD}")] if saved.is_study else [saved.folder]
        )
        with result_folder.intact(saved.folder):
            pixels = frozenset(result_folder.read_record(folder)["fingerprint"] for folder in folders)
        copies[pixels] = copies.get(pixels, 0) + 1
        cases[pixels, copies[pixels]] = saved
    return cases


def _measured(saved: Saved) -> dict[str, Map]:
    """By fingerprint, within the contours that count."""
    if not saved.is_study:
        maps = [result_folder.read(saved.folder, [])]
    else:
        study = study_folder.read(saved.folder)
        maps = [*study.slices, *(each for at in study.positions for each in at.maps.values() if not each.ecv)]
    return {each.provenance.fingerprint: each for each in maps}


def _slices(case: str, first: Map, second: Map) -> Iterator[SliceAgreement]:
    count, both = len(first.values), (first, second)
    for k in range(count):
        a, b = (np.zeros(each.values[k].shape, np.uint8) if each.labels is None else each.labels[k] for each in both)
        if a.any() or b.any():
            ours, theirs = (each.measurements.of(WALL, k if count > 1 else None) for each in both)
            references = {each.correction and each.correction.settings.reference[k] for each in both}
            yield SliceAgreement(
                case,
                f"{first.name}, slice {k + 1}" if count > 1 else first.name,
                agreement(a, b, first.geometry.pixel_mm),
                (ours.mean if ours else np.nan, theirs.mean if theirs else np.nan),
                len(references) == 1,
            )
