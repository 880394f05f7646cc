"""The report of a whole examination. Its first page is what gets signed."""

from dataclasses import replace

from t1moco.analysis.flags import listed
from t1moco.analysis.measured import Map
from t1moco.analysis.measurements import BLOOD, SEPTUM, WALL
from t1moco.analysis.ranges import VOLUNTEERS_FOR_SMALL_CHANGES
from t1moco.analysis.segments import SEGMENTS
from t1moco.analysis.study import Examination
from t1moco.analysis.study.values import Value
from t1moco.io.report import plots, sections
from t1moco.io.report.colours import ColourScale
from t1moco.io.report.document import Block, Document, Drawing, Figures, Table, Text
from t1moco.io.report.panels import Panels
from t1moco.maps import Parameter

_MARKS = (
    "▲ ▼ over 2 SD from the site's normal mean.  ? a flag casts doubt on it, or too little of it is pure wall."
    "  ( ) excluded from the global value."
)


def study_report(study: Examination) -> Document:
    counted = {each.name: each for name in study.parameters for each in study.maps(name) if not each.ecv}
    shown = [*counted.values(), *(each for each in study.slices if each.name not in counted)]
    t1_maps = [each for name in (Parameter.T1_NATIVE, Parameter.T1_POST) for each in study.maps(name)]
    first_page = [
        *sections.title("Cardiac mapping report"),
        sections.acquisition_table(t1_maps or shown, _haematocrit(study)),
        *([_headline(study), *_bullseyes(study), *_maps(study)] if study.positions else _other_maps(study)),
        *sections.flag_summary((name or "", flag) for name, flag in study.flags),
        _signature(study),
    ]
    later = [
        _segments(study),
        _decisions(study),
        *(_slice(study, each) for each in shown),
        sections.how_it_was_made(shown),
    ]
    stamps = ["SYNTHETIC"] * any(each.provenance.synthetic for each in shown) + ["DRAFT"] * (not study.approval)
    header = sections.header(study.identity, study.slices[0].dicom is not None)
    return Document("Cardiac mapping report", header, "  ".join(stamps), first_page, [each for each in later if each])


def study_bullseye(study: Examination, parameter: Parameter) -> Drawing:
    """Coloured by the distance from the site's normal, if there is a range for every segment."""
    values = {region: value for region, value in study.values[parameter].items() if isinstance(region, int)}
    z_scores = {number: z for number, value in values.items() if (z := value.z_score) is not None}
    return plots.bullseye(
        {number: value.mean for number, value in values.items()},
        ColourScale(parameter.quantity, *study.choices.windows.get(parameter, parameter.segment_window)),
        z_scores if len(z_scores) == len(values) else None,
        [number for number, value in values.items() if value.doubted],
        study.choices.excluded_segments,
    )


def _haematocrit(study: Examination) -> str | None:
    used = [each.ecv for each in study.maps(Parameter.ECV) if each.ecv]
    if not used:
        return "not given" if Parameter.PARTITION in study.parameters else None
    return f"{used[0].haematocrit:.2f}" + ", SYNTHETIC" * used[0].synthetic_haematocrit


def _cell(value: Value | None, parameter: Parameter, style: str = "plain", with_sd: bool = False) -> Text:
    if value is None:
        return Text("–")
    text, z = parameter.quantity.text, value.z_score or 0
    said = f"{text(value.mean)} ± {parameter.quantity.error_text(value.uncertainty)}"
    said += " ▲" * (z > 2) + " ▼" * (z < -2) + " ?" * value.doubted
    said += f" (SD {text(value.sd)})" * with_sd
    return Text(said + (f"  z {z:+.1f}" if value.normal else ""), "alert" if abs(z) > 2 else style)


def _normal(value: Value | None, parameter: Parameter) -> str:
    if not (value and value.normal):
        return "–"
    low, high = map(parameter.quantity.text, value.normal.limits)
    return f"{low}–{high} (n = {value.normal.volunteers}{', ' + value.normal.sex if value.normal.sex else ''})"


def _headline(study: Examination) -> Table:
    rows: list[list[str | Text]] = []
    for parameter, values in study.values.items():
        cells = [
            (_cell(values.get(region), parameter, "bold"), _normal(values.get(region), parameter))
            for region in (SEPTUM, WALL)
        ]
        rows.append([Text(parameter.heading, "bold"), *cells[0], *cells[1], _cell(values.get(BLOOD), parameter)])
    septum = "Mid-septum" if study.has_mid_septum else "Septum"
    return Table(
        rows, (5, 5, 5, 5, 5, 3), ["Mean ± standard error", septum, "Site's range", "Global", "Site's range", "Blood"]
    )


def _bullseyes(study: Examination) -> list[Block]:
    having = [each for each, values in study.values.items() if any(isinstance(region, int) for region in values)]
    figures = [(study_bullseye(study, parameter), parameter.heading) for parameter in having]
    normals = [value.normal for values in study.values.values() for value in values.values() if value.normal]
    few = any(normal.volunteers < VOLUNTEERS_FOR_SMALL_CHANGES for normal in normals)
    note = f"  A range from under {VOLUNTEERS_FOR_SMALL_CHANGES} people shows only large changes." * few
    return [
        *([Figures(figures, len(figures), min(0.34 * len(figures), 1))] if figures else []),
        Text(_MARKS + note, "quiet"),
    ]


def _maps(study: Examination) -> list[Block]:
    """A row a level, of the middle one of its slices."""
    by_level: dict[object, list] = {}
    for position in study.positions:
        by_level.setdefault(position.level, []).append(position)
    rows = [own[len(own) // 2] for own in by_level.values()][:3]
    figures = [
        (
            _map(study, parameter, position.maps[parameter], position is rows[-1])
            if parameter in position.maps
            else None,
            f"{parameter.label}, {position.level or 'level not known'}"
            + f", one of {len(by_level[position.level])}" * (len(by_level[position.level]) > 1),
        )
        for position in rows
        for parameter in study.parameters
    ]
    if (columns := len(study.parameters)) == 1:
        return [Figures(figures, len(figures), min(0.5 * len(figures), 0.9))]
    return [Figures(figures, columns, min(columns * (0.215 if len(rows) == 3 else 0.27), 1))]


def _map(study: Examination, parameter: Parameter, measured: Map, is_last: bool = True) -> Drawing:
    scale, panels = ColourScale(measured.quantity, *study.window(parameter)), Panels(measured, 0)
    return panels.map(measured.values, scale, panels.contours(), is_last or len(study.parameters) == 1)


def _other_maps(study: Examination) -> list[Block]:
    return [Figures([(_map(study, each.parameter, each), each.name) for each in study.slices[:9]], 3, 0.9)]


def _signature(study: Examination) -> Table:
    approval = study.approval
    signed = (
        Text(f"{approval.reader}, {approval.signed_at:%Y-%m-%d %H:%M}", "bold") if approval else Text("DRAFT", "alert")
    )
    return Table([[study.choices.comment or "–", signed]], (3, 1), ["Comment", "Read and approved by"])


def _segments(study: Examination) -> list[Block]:
    paired = [each for each in study.parameters if each in (Parameter.ECV, Parameter.PARTITION)]
    regions = {f"{each.number} {each.name}": each.number for each in SEGMENTS} | {"septum": SEPTUM, "global": WALL}
    rows: list[list[str | Text]] = []
    for name, region in regions.items():
        values = {parameter: by_region.get(region) for parameter, by_region in study.values.items()}
        if any(values.values()):
            regional = [
                each.quantity.text(getattr(values[each], "from_regions", None) or float("nan")) for each in paired
            ]
            pixels = next(value.pixels for value in values.values() if value)
            rows.append(
                [name, str(pixels), *(_cell(value, each, with_sd=True) for each, value in values.items()), *regional]
            )
    headings = [
        "Region",
        "Pixels",
        *(each.heading for each in study.parameters),
        *(["From the regions' T1"] * len(paired)),
    ]
    return (
        [Text("Segments", "heading"), Table(rows, (5, 2, *[5] * len(study.parameters), *[4] * len(paired)), headings)]
        if rows
        else []
    )


def _decisions(study: Examination) -> list[Block]:
    levels = {each.name: position.level for position in study.positions for each in position.maps.values()}
    rows = [
        [
            name,
            study.slice(name).description,
            decision.parameter.label if decision.parameter else "T1",
            str(levels.get(name) or "–"),
            f"{'Used' if decision.used else 'Not used'}: {decision.reason}",
        ]
        for name, decision in study.decisions.items()
    ]
    general = [Text(str(flag), "warning") for name, flag in study.flags if name is None]
    excluded = study.choices.excluded_segments
    remark = [Text(f"Segments excluded from the global value: {listed(sorted(excluded))}.")] if excluded else []
    return [
        Text("Slices", "heading"),
        Table(rows, (3, 5, 3, 2, 9), ["Name", "Series", "Map", "Level", "Decision"]),
        *remark,
        *general,
    ]


def _slice(study: Examination, measured: Map) -> list[Block]:
    decision = study.decisions[measured.name]
    flags = (
        [flag for name, flag in study.flags if name == measured.name]
        if decision.used
        else [replace(each, slice=None) for each in measured.flags if each.doubts_pixels]
    )
    kind = decision.parameter.label if decision.parameter else "T1"
    remark = f"{measured.description}. {'Used' if decision.used else 'NOT USED'}: {decision.reason}."
    shown = study.in_window(measured)
    return sections.slice_section(shown, 0, f"{measured.name}: {kind}", remark.lstrip(". "), flags)
