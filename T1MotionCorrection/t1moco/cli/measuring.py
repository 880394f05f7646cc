"""The options that say how to measure, and the table that shows what was measured."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import t1moco
from t1moco import DEFAULT_OFFSET_PERCENT, Choices, Level
from t1moco.cli.options import by_slice, for_slice, typed
from t1moco.parsing import parse_level, parse_offset, parse_pair, parse_range

_ANSWERS = {"ask_insertion": "--insertion", "ask_direction": "--inferior-insertion", "ask_level": "--level"}
_FRAME_OPTIONS = {"suspect_frame": "--drop", "frame_left_out": "to put it back: --keep"}


def add_options(parser: ArgumentParser, landmarks: bool = True) -> None:
    group = parser.add_argument_group("measuring")
    purpose = f"percent of the wall's thickness to leave out at each border ({DEFAULT_OFFSET_PERCENT:g} at first)"
    group.add_argument("--offset", type=typed(parse_offset), metavar="PERCENT", help=purpose)
    purpose = "your site's range for the myocardium"
    group.add_argument("--normal-range", type=typed(parse_range), metavar="LOW-HIGH", help=purpose)
    group.add_argument("--window", type=typed(parse_range), metavar="LOW-HIGH", help="where the colours begin and end")
    parser.set_defaults(insertion=[], inferior_insertion=[], level=[])
    if not landmarks:
        return
    for option, purpose in (
        ("--insertion", "the anterior RV insertion point, in pixels from 0"),
        ("--inferior-insertion", "the inferior one, where it is asked for"),
    ):
        point = for_slice(parse_pair, "61,48 or 2:61,48")
        group.add_argument(option, action="append", type=point, metavar="[SLICE:]COLUMN,ROW", help=purpose)
    level = for_slice(lambda text: Level(parse_level(text)), "mid or 1:basal")
    group.add_argument("--level", action="append", type=level, metavar="[SLICE:]LEVEL", help=", ".join(Level))


def chosen(arguments: Namespace, earlier: Choices | None = None, slices: int = 0) -> Choices:
    earlier = earlier or Choices()
    inferior = by_slice(arguments.inferior_insertion, slices, "--inferior-insertion")
    return replace(
        earlier,
        offset_percent=earlier.offset_percent if arguments.offset is None else arguments.offset,
        reference_range=arguments.normal_range or earlier.reference_range,
        window=arguments.window or earlier.window,
        insertions={**earlier.insertions, **dict(by_slice(arguments.insertion, slices, "--insertion"))},
        inferior_insertions={**earlier.inferior_insertions, **dict(inferior)},
        levels={**earlier.levels, **dict(by_slice(arguments.level, slices, "--level"))},
    )


def headline(measured: "t1moco.Map") -> str:
    rows = [row for row in measured.measurements.rows if row.slice is None and not row.segment]
    values = [_value(measured, row) for row in rows]
    return f"{measured.name}: " + ", ".join([*values, f"T1 factor {t1moco.facts(measured)['T1 factor']}"])


def _value(measured: "t1moco.Map", row: "t1moco.Measurement") -> str:
    quantity = measured.quantity
    error = quantity.error_text(row.uncertainty) + ", doubted" * bool(measured.doubts(row))
    return f"{row.region} {quantity.text(row.statistics.mean)} {quantity.unit} (±{error})"


def table(measured: "t1moco.Map") -> str:
    quantity = measured.quantity
    title = f"{quantity.name} ({quantity.unit})"
    lines = [f"{title:26}{'slice':>6}{'mean':>8}{'±':>6}{'SD':>7}{'pixels':>8}{'invalid':>9}"]
    for row in measured.measurements.rows:
        found, name = row.statistics, f"{row.segment or ''} {row.region}".strip()
        doubted = "doubted" * bool(measured.doubts(row)) + ": mixed with blood or fat" * row.mixed
        remarks = ", ".join(filter(None, [row.versus_range, doubted]))
        lines.append(
            f"{name:26}{'all' if row.slice is None else row.slice + 1:>6}{quantity.text(found.mean):>8}"
            f"{quantity.error_text(row.uncertainty):>6}{quantity.text(found.sd):>7}"
            f"{found.pixels:8}{found.invalid_pixels:9}  {remarks}".rstrip()
        )
    for k, marks in measured.measurements.layout.landmarks.items():
        lines.append(f"Slice {k + 1}. {marks}")
    return "\n".join([*lines, *warnings(measured)])


def warnings(measured: "t1moco.Map") -> list[str]:
    remedied = (replace(flag, message=flag.message + _remedy(flag)) for flag in measured.flags)
    return [f"! {line}" for line in t1moco.joined(remedied)]


def _remedy(flag: "t1moco.Flag") -> str:
    if flag.code in _FRAME_OPTIONS and flag.slice is not None and flag.frame is not None:
        return f" ({_FRAME_OPTIONS[flag.code]} {flag.slice + 1}:{flag.frame + 1})"
    return f" (t1moco measure {_ANSWERS[flag.code]})" if flag.code in _ANSWERS else ""
