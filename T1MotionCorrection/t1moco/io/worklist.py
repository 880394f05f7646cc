"""Saved results and studies as cases to review, from their JSON alone."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from t1moco.errors import InputError
from t1moco.io.reading.files import decoding, naming
from t1moco.io.schema import RECORD, Record, check_version
from t1moco.io.study_schema import STUDY_RECORD

REVIEW = "review.json"
COHORT_ROWS = "t1moco-rows.json"
"""The cells of a cohort's summary that its results don't hold."""
_DEEPEST = 4
_NO_DOUBT = ("ask_", "no_identity", "no_geometry")


@dataclass(frozen=True)
class Saved:
    """A result or a study in a folder."""

    folder: Path
    label: str
    doubts: int
    """The number of flags that cast doubt on a value."""
    approval_text: str
    """Who approved it and when; empty for a draft."""
    is_study: bool


def find_saved(folder: str | Path) -> list[Saved]:
    """All at or under the folder: the drafts first, and among them the doubted. A damaged one counts as doubted."""
    root, found, sources = Path(folder), [], dict[Path, str]()
    for name, subfolders, files in os.walk(root):
        here = Path(name)
        if COHORT_ROWS in files:
            with suppress(OSError, ValueError, KeyError):
                rows = json.loads((here / COHORT_ROWS).read_bytes())["rows"]
                sources |= {here / row["result"]: row["source"] for row in rows if "result" in row}
        if is_ours := (STUDY_RECORD in files or RECORD in files) and "t1moco-files.json" in files:
            place = sources.get(here) or "/".join(here.relative_to(root).parts) or here.resolve().name
            found.append(_saved(here, place, STUDY_RECORD in files))
        is_last = is_ours or len(here.relative_to(root).parts) == _DEEPEST
        subfolders[:] = [] if is_last else [each for each in subfolders if not each.startswith(".")]
    return sorted(found, key=lambda each: (bool(each.approval_text), not each.doubts, each.label))


def _saved(folder: Path, place: str, is_study: bool) -> Saved:
    try:
        with decoding("a result"):
            record = read_versioned(folder / (STUDY_RECORD if is_study else RECORD))
            review = record if is_study else current_review(folder, record)
            identity, series = record["identity"], record.get("series", {})
            words = (identity.get("patient_id") or place, identity.get("study_date"), series.get("name"))
            doubts = sum(not flag["code"].startswith(_NO_DOUBT) for flag in record["flags"])
            signed = review["signature"] if review and review["approved"] else None
            approval = f"{signed['reader']}, {signed['signed_at'][:16].replace('T', ' ')}" if signed else ""
            return Saved(
                folder, " ".join(filter(None, (*words, series.get("description")))), doubts, approval, is_study
            )
    except InputError:
        return Saved(folder, f"{place} (cannot be read)", 1, "", is_study)


def read_versioned(path: Path) -> Record:
    check_version(record := json.loads(path.read_bytes()), "it")
    return record


def load_review(folder: str | Path) -> Record | None:
    """A result's last review, as `study_schema.decode_study` takes it."""
    path = Path(folder, REVIEW)
    with naming(path), decoding("a review"):
        return read_versioned(path) if path.is_file() else None


def current_review(folder: Path, record: Record) -> Record | None:
    """None also if the result has changed since."""
    review = load_review(folder)
    return review if review and review["result_digest"] == digest_of(record) else None


def digest_of(record: Record) -> str:
    """Of what a result's reader saw."""
    seen = [record[key] for key in ("fingerprint", "choices", "measurements") if key in record]
    return hashlib.sha256(json.dumps(seen, sort_keys=True).encode()).hexdigest()
