import json
from argparse import ArgumentParser, Namespace, _SubParsersAction
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import t1moco

if TYPE_CHECKING:
    from t1moco.io.contour_pairs import Pair
    from t1moco.io.two_readers import ReaderAgreement

_ROWS = (
    ("Dice, myocardium", "dice", ".3f"),
    ("Dice, blood pool", "dice_pool", ".3f"),
    ("Hausdorff distance, endocardium, mm", "hd_endo_mm", ".2f"),
    ("Hausdorff distance, epicardium, mm", "hd_epi_mm", ".2f"),
    ("95th percentile, endocardium, mm", "hd95_endo_mm", ".2f"),
    ("95th percentile, epicardium, mm", "hd95_epi_mm", ".2f"),
    ("Mean distance, endocardium, mm", "mean_endo_mm", ".2f"),
    ("Mean distance, epicardium, mm", "mean_epi_mm", ".2f"),
    ("Myocardial T1 within A, ms", "t1_a_ms", ".1f"),
    ("Myocardial T1 within B, ms", "t1_b_ms", ".1f"),
    ("T1 difference, A less B, ms", "t1_difference_ms", ".1f"),
    ("As A reports it, less its borders, ms", "reported_t1_a_ms", ".1f"),
    ("As B reports it, less its borders, ms", "reported_t1_b_ms", ".1f"),
)
_T1_FROM = {
    "own": "T1 is that of each result's own map, within its own contours.",
    "a": "T1 is that of A's map, within each set of contours.",
    "b": "T1 is that of B's map, within each set of contours.",
}


def add_parser(subparsers: "_SubParsersAction[ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "compare", help="compare two visits, results, sets of outlines, or two readers' cohorts"
    )
    kinds = "a study, result or cohort folder, label image, Slicer markups, DICOM SEG, RTSTRUCT or cvi42 workspace"
    parser.add_argument("a", type=Path, metavar="A", help=kinds)
    parser.add_argument("b", type=Path, metavar="B", help="another")
    parser.add_argument("--images", type=Path, metavar="INPUT", help="the series that the outlines were drawn on")
    parser.add_argument("--json", action="store_true", help="print JSON, with each slice and frame")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from t1moco.io.contour_pairs import read_pair
    from t1moco.io.reading import naming
    from t1moco.io.schema import plain
    from t1moco.io.two_readers import compare_readers

    if any(is_study := [(path / "study.json").is_file() for path in (arguments.a, arguments.b)]):
        with naming(f"{arguments.a} and {arguments.b}"):
            if not all(is_study):
                raise t1moco.InputError("a study can be compared only with another study")
            found = t1moco.compare_visits(t1moco.load_study(arguments.a), t1moco.load_study(arguments.b))
        print(json.dumps(plain(_visits_record(found)), indent=2) if arguments.json else _visits_table(found))
        return
    if all(map(_is_cohort, (arguments.a, arguments.b))):
        readers = compare_readers(arguments.a, arguments.b)
        print(json.dumps(plain(asdict(readers)), indent=2) if arguments.json else _readers_table(readers))
        return
    pair = read_pair(arguments.a, arguments.b, arguments.images)
    with naming(f"{arguments.a} and {arguments.b}"):
        record = plain(_record(pair))
    print(json.dumps(record, indent=2) if arguments.json else _table(record))


def _is_cohort(path: Path) -> bool:
    return any(saved.folder != path for saved in t1moco.find_saved(path))


def _readers_table(found: "ReaderAgreement") -> str:
    import numpy as np

    def line(title: str, numbers: list[float]) -> str:
        cells = (
            "–" if np.isnan(n) else f"{n:.{digits}f}" for n, digits in zip(numbers, (3, 1, 1, 0, 0, 1), strict=True)
        )
        return "".join(f"{cell:>9}" for cell in cells) + f"  {title}"

    lines = ["".join(f"{title:>9}" for title in ("Dice", "HD endo", "HD epi", "A, ms", "B, ms", "A − B"))]
    rows = []
    for each in found.slices:
        contours, (a, b) = each.contours, each.reported
        rows.append([contours.dice, contours.hd_endo_mm, contours.hd_epi_mm, a, b, a - b])
        remark = "" if each.same_reference else " (their reference frames differ)"
        lines.append(line(f"{each.case}: {each.slice}{remark}", rows[-1]))
    if rows:
        lines.append(line(f"mean of {len(rows)} slices", np.ma.masked_invalid(rows).mean(0).filled(np.nan)))
    lonely = (("A", found.only_in_a), ("B", found.only_in_b))
    return "\n".join(lines + [f"Only in {side}: {', '.join(cases)}" for side, cases in lonely if cases])


def _record(pair: "Pair") -> dict[str, Any]:
    comparison = t1moco.compare(pair.a, pair.b, pair.geometry.pixel_mm, pair.t1_a, pair.t1_b)
    record = asdict(comparison.mean) | {
        "images": [_place(index) | asdict(agreement) for index, agreement in comparison.images.items()],
        "only_in_a": [_place(index) for index in comparison.only_in_a],
        "only_in_b": [_place(index) for index in comparison.only_in_b],
        "notes": pair.notes,
    }
    a, b = pair.results
    if pair.t1_a is None or pair.t1_b is None:
        return record
    if a and b:
        segments = t1moco.bland_altman(a.measurements.segment_means, b.measurements.segment_means)
        record["segment_t1_ms"] = asdict(segments) if segments else None
    elif pair.a.shape == pair.t1_a.shape:
        ours = t1moco.measure(pair.t1_a, pair.a, pair.geometry)
        segments = t1moco.against_labels(pair.t1_a, ours, pair.b, pair.geometry)
        record["segment_t1_ms"] = asdict(segments) if segments else None
    for side, result in zip("ab", pair.results, strict=True):
        wall = result.measurements.of(t1moco.WALL) if result else None
        record[f"reported_t1_{side}_ms"] = wall.mean if wall else None
    return record | {"t1_from": "own" if a and b else "a" if a else "b"}


def _place(index: tuple[int, ...]) -> dict[str, int]:
    return {name: position + 1 for name, position in zip(("slice", "frame"), index, strict=False)}


def _table(record: dict[str, Any]) -> str:
    counts = (len(record[key]) for key in ("images", "only_in_a", "only_in_b"))
    lines = ["Images outlined in both: {}; only in A: {}; only in B: {}. Means over those in both:".format(*counts)]
    lines += [f"  {title:38}{record[key]:8{digits}}" for title, key, digits in _ROWS if record.get(key) is not None]
    lines += [_T1_FROM[record["t1_from"]]] if "t1_from" in record else []
    if segments := record.get("segment_t1_ms"):
        summary = "T1 over {} segments: bias {:.1f} ms, limits of agreement {:.1f} to {:.1f} ms"
        lines.append(summary.format(len(segments["pairs"]), segments["bias"], *segments["limits"]))
    return "\n".join(lines + record["notes"])


def _visits_record(found: "t1moco.FollowUp") -> dict[str, Any]:
    changes = {
        parameter: {str(region): asdict(change) for region, change in regions.items()}
        for parameter, regions in found.changes.items()
    }
    return {"changes": changes, "flags": [{"code": flag.code, "message": flag.message} for flag in found.flags]}


def _visits_table(found: "t1moco.FollowUp") -> str:
    titles: dict[str | int, str] = {t1moco.SEPTUM: "mid-septum", t1moco.WALL: "global"}
    titles |= {segment.number: f"{segment.number} {segment.name}" for segment in t1moco.SEGMENTS}
    lines = []
    for parameter, regions in found.changes.items():
        text = parameter.quantity.text
        lines.append(f"{parameter.heading:28}{'A':>8}{'B':>8}{'B − A':>8}")
        for region, each in regions.items():
            change = "–" if each.change is None else f"{each.change:+.{parameter.quantity.decimals}f}"
            lines.append(f"  {titles[region]:26}{text(each.a):>8}{text(each.b):>8}{change:>8}{' ?' * each.doubted}")
    return "\n".join(lines + [f"! {flag}" for flag in found.flags])
