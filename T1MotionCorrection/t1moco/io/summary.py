"""A cohort's summary.csv: a row for each series or visit, and for each failure."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from t1moco.analysis.flags import joined
from t1moco.analysis.measurements import BLOOD, SEPTUM, WALL
from t1moco.analysis.segments import SEGMENTS
from t1moco.errors import InputError
from t1moco.io.reading.files import decoding, naming
from t1moco.io.schema import RECORD, Record, decode_flag
from t1moco.io.study_schema import STUDY_RECORD
from t1moco.io.tables import IDENTITY_COLUMNS, write_csv
from t1moco.io.worklist import COHORT_ROWS, current_review, read_versioned
from t1moco.maps import Parameter
from t1moco.staging import exclusive, staged_file

Row = dict[str, Any]
SUMMARY = "summary.csv"
STUDY_REGIONS = {WALL: "global", SEPTUM: "mid_septum"} | {str(s.number): f"segment_{s.number}" for s in SEGMENTS}
"""What follows a parameter's name in its columns."""
_OWN_CELLS = ("study", "source", "person", "series", "status", "error", "result", "haematocrit_note")
_REGIONS = {WALL: "myocardium", SEPTUM: "septum", BLOOD: "blood"}
_STATISTICS = {"mean": "t1_ms", "sd": "sd_ms", "pixels": "pixels", "invalid_pixels": "invalid_pixels"}
_IDENTIFYING = ("source", *IDENTITY_COLUMNS)
_FACTS = ("scanner", "field_strength_t", "heart_rate_bpm", "scheme", "contrast_delay_min")
_APPROVAL = ("approved", "reader", "approved_at", "comment")
_SERIES_COLUMNS = (
    *("study", *_IDENTIFYING, "series", "description", "status", "error", "result"),
    *("sequence", "method", "t1_factor", "slices"),
    *(f"{region}_{column}" for region in _REGIONS.values() for column in _STATISTICS.values()),
    "myocardium_versus_range",
    *(f"segment_{segment.number}_t1_ms" for segment in SEGMENTS),
    *("flags", "flag_messages", "t1moco_version", *_FACTS, "contrast", "mid_septum_t1_ms"),
    *("excluded", *_APPROVAL, "doubted_segments"),
    *(f"{region}_uncertainty_ms" for region in _REGIONS.values()),
)
_PER_PARAMETER = ("mid_septum", "global", "blood", "mid_septum_z", "global_z", "doubted", "sequence", "t1_factor")
_STUDY_COLUMNS = (
    *("study", *_IDENTIFYING, "person", "sex", "status", "error", "result", *_APPROVAL, *_FACTS),
    *("haematocrit", "haematocrit_note"),
    *(f"{parameter}_{column}" for parameter in Parameter for column in _PER_PARAMETER),
    *(f"{parameter}_segment_{segment.number}" for parameter in Parameter for segment in SEGMENTS),
    *("flags", "flag_messages", "t1moco_version"),
)


def write_summary(out: Path, rows: list[Row], anonymous: bool, studies: bool) -> None:
    def allowed(columns: Iterable[str]) -> list[str]:
        return [column for column in columns if not (anonymous and column in _IDENTIFYING)]

    own = [{cell: row[cell] for cell in allowed(_OWN_CELLS) if cell in row} for row in rows]
    with staged_file(out / COHORT_ROWS) as partial:
        partial.write_text(json.dumps({"anonymous": anonymous, "studies": studies, "rows": own}), encoding="utf-8")
    with staged_file(out / SUMMARY) as partial:
        write_csv(partial, allowed(_STUDY_COLUMNS if studies else _SERIES_COLUMNS), rows)


def renew_summary(path: str | Path) -> Path | None:
    """Writes a cohort's summary.csv again from its results as they now are, and reads no image.

    `path` is the cohort's folder or a result in it. Gives the summary, or None if there is no such cohort.
    """
    folder = Path(path).resolve()
    if not (out := next((each for each in (folder, *folder.parents[:2]) if (each / COHORT_ROWS).is_file()), None)):
        return None
    with exclusive(out):
        with naming(out / COHORT_ROWS), decoding("a cohort's list of results"):
            stored = json.loads((out / COHORT_ROWS).read_bytes())
            rows, anonymous, studies = stored["rows"], stored["anonymous"], stored["studies"]
        write_summary(out, [_renewed(out, row, anonymous) for row in rows], anonymous, studies)
    return out / SUMMARY


def _renewed(out: Path, row: Row, anonymous: bool) -> Row:
    try:
        return row | cells_of(out / row["result"], anonymous) if "result" in row else row
    except InputError:
        return row | {"status": "failed", "error": "its result is missing or damaged"}


def cells_of(folder: Path, anonymous: bool) -> Row:
    """What the summary says of a result or study folder."""
    with naming(folder), decoding("a result"):
        if (folder / STUDY_RECORD).is_file():
            return _study_cells(folder, read_versioned(folder / STUDY_RECORD), anonymous)
        record = read_versioned(folder / RECORD)
        return _series_cells(record) | _review_cells(current_review(folder, record))


def _facts(record: Record) -> Row:
    """Results of release 0.1.1 have none."""
    facts = record.get("acquisition", {})
    return facts | {"scheme": "+".join(map(str, facts.get("scheme") or ()))}


def _series_cells(record: Record) -> Row:
    series, settings = record["series"], record["settings"]
    row = record["identity"] | {"series": series["name"], "description": series["description"]} | _facts(record)
    row |= {"sequence": series["sequence"], "slices": len(series["times_ms"]), "contrast": record.get("contrast")}
    row |= {"method": settings["method"], "t1_factor": settings["t1_factor"], "status": "done", "error": ""}
    for measured in record["measurements"]:
        if measured["segment"]:
            row[f"segment_{measured['segment']}_t1_ms"] = measured["mean"]
        elif measured["slice"] is None and (region := _REGIONS.get(measured["region"])):
            row |= {f"{region}_{column}": measured[name] for name, column in _STATISTICS.items()}
            row[f"{region}_uncertainty_ms"] = measured.get("uncertainty")
            row[f"{region}_versus_range"] = measured["versus_range"]
    septal = [each for each in record["measurements"] if each["segment"] in (8, 9) and each["pixels"]]
    if len(septal) == 2:
        row["mid_septum_t1_ms"] = sum(s["mean"] * s["pixels"] for s in septal) / sum(s["pixels"] for s in septal)
    flags = [decode_flag(flag) for flag in record["flags"]]
    row |= _flag_cells([(flag.code, "") for flag in flags]) | {"flag_messages": " ".join(joined(flags))}
    doubted = (str(each["segment"]) for each in record["measurements"] if each["segment"] and each.get("doubts"))
    row["doubted_segments"] = " ".join(doubted)
    return row | {"t1moco_version": record["versions"]["t1moco"]}


def _approval_cells(study: Record) -> Row:
    signed = study["signature"] if study["approved"] else {}
    cells = {"approved": "yes" if signed else "no", "comment": study["choices"]["comment"]}
    return cells | {"reader": signed.get("reader"), "approved_at": signed.get("signed_at")}


def _review_cells(review: Record | None) -> Row:
    """The values that the reader saw, without what they excluded, replace the result's own."""
    if not review:
        return {"approved": "no"}
    chosen, row = review["choices"], _approval_cells(review)
    row["excluded"] = ", ".join([*chosen["excluded"], *(f"segment {n}" for n in chosen["excluded_segments"])])
    if row["excluded"]:
        row |= {f"{region}_{column}": None for region in _REGIONS.values() for column in _STATISTICS.values()}
        row |= {"myocardium_versus_range": None} | {f"{region}_uncertainty_ms": None for region in _REGIONS.values()}
    elif len(review["values"]) != 1:
        return row
    values = _values_of(review, next(iter(review["values"]))) if len(review["values"]) == 1 else {}
    for region, name in (STUDY_REGIONS | {WALL: "myocardium", BLOOD: "blood"}).items():
        value = values.get(region, {})
        row |= {f"{name}_{_STATISTICS[key]}": value.get(key) for key in ("mean", "sd", "pixels")}
    return row


def _values_of(study: Record, parameter: str) -> Record:
    """By region. A septal value counts only if it is of mid slices."""
    has_mid = any(entry["used"] and entry["level"] == "mid" for entry in study["slices"])
    return {region: value for region, value in study["values"][parameter].items() if has_mid or region != SEPTUM}


def _flag_cells(flags: list[tuple[str, str]]) -> Row:
    codes = dict.fromkeys(code for code, _ in flags)
    return {"flags": " ".join(codes), "flag_messages": " ".join(message for _, message in flags)}


def _study_cells(folder: Path, record: Record, anonymous: bool) -> Row:
    used = {entry["parameter"]: entry["folder"] for entry in reversed(record["slices"]) if entry["used"]}
    first = read_versioned(folder / used.get(Parameter.T1_NATIVE, record["slices"][0]["folder"]) / RECORD)
    row = record["identity"] | _facts(first) | {"t1moco_version": first["versions"]["t1moco"]}
    if post := used.get(Parameter.T1_POST):
        row["contrast_delay_min"] = _facts(read_versioned(folder / post / RECORD))["contrast_delay_min"]
    row |= {"sex": record["sex"], "haematocrit": record["haematocrit"]}
    if record["haematocrit"] is not None:
        row["haematocrit_note"] = "synthetic" if isinstance(record["choices"]["haematocrit"], dict) else "measured"
    row, failures = row | _approval_cells(record), record["failures"]
    # Why a series failed may name its files
    errors = [f"{name}: {'could not be mapped' if anonymous else why}" for name, why in failures.items()]
    row |= {"status": "incomplete" if failures else "done", "error": "; ".join(errors)}
    for parameter in record["values"]:
        cells = _parameter_cells(_values_of(record, parameter), record["protocols"][parameter])
        row |= {f"{parameter}_{column}": cell for column, cell in cells.items()}
    flags = [(flag["code"], ": ".join(filter(None, (flag["slice"], flag["message"])))) for flag in record["flags"]]
    return row | _flag_cells([(code, "" if code == "series_failed" else message) for code, message in flags])


def _parameter_cells(values: Record, protocol: Record | None) -> Row:
    """With no protocol, its slices were of different sequences, and every value is doubted."""
    named = {(STUDY_REGIONS | {BLOOD: "blood"})[region]: value for region, value in values.items()}
    cells = {column: value["mean"] for column, value in named.items()}
    cells |= {f"{column}_z": value["z_score"] for column, value in named.items()}
    cells["doubted"] = " ".join(column for column, value in named.items() if value["doubted"] or not protocol)
    if protocol:  # as text, since a range holds only for this exact factor
        cells |= {"sequence": protocol["sequence"], "t1_factor": str(protocol["t1_factor"] or "")}
    return cells
