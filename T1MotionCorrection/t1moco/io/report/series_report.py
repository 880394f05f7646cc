"""The report of one map."""

from t1moco.analysis.facts import facts
from t1moco.analysis.measured import Map
from t1moco.analysis.measurements import Measurement
from t1moco.io.report import plots, sections
from t1moco.io.report.colours import ColourScale
from t1moco.io.report.document import Block, Document, Figures, Table, Text
from t1moco.io.report.panels import Panels

_MARKS = "± is the standard error of the mean.  ? a flag casts doubt on it, or too little of the segment is pure wall."
_MAPS_ON_THE_FIRST_PAGE = 12


def series_report(measured: Map) -> Document:
    rows, slices = measured.measurements.rows, range(len(measured.values))
    name = f"{measured.parameter.label if measured.contrast or measured.ecv else measured.quantity.name} report"
    pooled = [row for row in rows if row.slice is None and not row.segment]
    headline: list[Block] = [_table(measured, pooled), Text(_MARKS, "quiet")] if pooled else []
    first_page: list[Block] = [
        *sections.title(name),
        Text(f"Series {measured.name}  {measured.description}"),
        sections.acquisition_table([measured], facts(measured).get("Haematocrit")),
        *headline,
        *_pictures(measured),
        *sections.flag_summary((flag.place, flag) for flag in measured.flags),
    ]
    details = [row for row in rows if row not in pooled]
    general: list[Block] = [Text(str(flag), "warning") for flag in measured.flags if flag.slice is None]
    later: list[list[Block]] = [
        [Text("Slices and segments", "heading"), *general, _table(measured, details)] if details else general,
        *(_slice(measured, k) for k in slices),
        _agreement(measured),
        sections.how_it_was_made([measured]),
    ]
    header = sections.header(measured.identity, measured.dicom is not None)
    stamp = "SYNTHETIC" * measured.provenance.synthetic
    return Document(f"{name}: {measured.name}", header, stamp, first_page, [each for each in later if each])


def _table(measured: Map, rows: list[Measurement]) -> Table:
    text, normal = measured.quantity.text, measured.measurements.layout.choices.reference_range
    cells: list[list[str | Text]] = [
        [
            f"{row.segment or ''} {row.region}".strip(),
            "all" if row.slice is None else str(row.slice + 1),
            Text(text(row.statistics.mean) + " ?" * bool(measured.doubts(row)), "bold"),
            measured.quantity.error_text(row.uncertainty),
            *(text(value) for value in (row.statistics.sd, row.statistics.median)),
            *(str(count) for count in (row.statistics.pixels, row.statistics.invalid_pixels)),
            Text(row.versus_range or "", "plain" if row.versus_range == "within" else "alert"),
        ]
        for row in rows
    ]
    against = "Range {:g}–{:g}".format(*normal) if normal else ""
    headings = ["Region", "Slice", measured.quantity.heading, "±", "SD", "Median", "Pixels", "Invalid", against]
    return Table(cells, (5, 2, 3, 2, 2, 2, 2, 2, 4), headings)


def _pictures(measured: Map) -> list[Block]:
    scale, count = ColourScale(measured.quantity, *measured.window), len(measured.values)
    shown = range(0, count, -(-count // _MAPS_ON_THE_FIRST_PAGE))
    panels = {k: Panels(measured, k) for k in shown}
    maps = [(each.map(measured.values, scale, each.contours()), f"Slice {k + 1}") for k, each in panels.items()]
    if not (means := measured.measurements.segment_means):
        return [Figures(maps, min(len(maps), 4), min(0.5 * len(maps), 1))]
    normal = measured.measurements.layout.choices.reference_range
    # A reference range is the mean ± 2 SD.
    z_scores = (
        {n: (4 * mean - 2 * sum(normal)) / (normal[1] - normal[0]) for n, mean in means.items()} if normal else None
    )
    segments = ColourScale(measured.quantity, *measured.choices.window or measured.parameter.segment_window)
    doubted = [row.segment for row in measured.measurements.rows if row.segment and measured.doubts(row)]
    bullseye = (plots.bullseye(means, segments, z_scores, doubted), f"AHA segments: {measured.quantity.heading}")
    if count == 1:
        return [Figures([bullseye, *maps], 2, 0.9)]
    return [Figures([bullseye], 1, 0.42), Figures(maps, max(3, min(len(maps), 6)))]


def _slice(measured: Map, k: int) -> list[Block]:
    flags = [flag for flag in measured.flags if flag.slice == k]
    return sections.slice_section(
        measured, k, f"Slice {k + 1}", str(measured.measurements.layout.landmarks.get(k, "")), flags
    )


def _agreement(measured: Map) -> list[Block]:
    if measured.choices.outside_labels is None:
        return []
    heading, quantity = Text("Against the outside contours: Bland-Altman", "heading"), measured.quantity
    if not (found := measured.agreement):
        return [heading, Text("They have fewer than two AHA segments in common with these, so there is no comparison.")]
    summary = (
        f"{quantity.name} of {len(found.pairs)} segments, within this report's contours less within the outside ones:"
        f" bias {found.bias:.1f} {quantity.unit}, limits of agreement {found.limits[0]:.1f} to {found.limits[1]:.1f}."
    )
    return [heading, Text(summary), Figures([(plots.bland_altman(found, quantity), "")], 1, 0.6)]
