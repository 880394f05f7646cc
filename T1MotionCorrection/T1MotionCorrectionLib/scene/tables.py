"""The tables, as text and as nodes. Slices and frames count from 1."""

from collections.abc import Iterable, Mapping

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from t1moco import MYOCARDIUM, WALL, Agreement, Map, compare, dice
from t1moco.io.contours import Outlines
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.space import Node

Rows = list[dict[str, str]]
_COMPARED = (
    ("Dice", "dice", 3),
    ("HD endo, mm", "hd_endo_mm", 1),
    ("HD epi, mm", "hd_epi_mm", 1),
    ("ΔT1, ms", "t1_difference_ms", 1),
    ("HD95 endo, mm", "hd95_endo_mm", 1),
    ("HD95 epi, mm", "hd95_epi_mm", 1),
    ("Mean endo, mm", "mean_endo_mm", 1),
    ("Mean epi, mm", "mean_epi_mm", 1),
)


def measurements(measured: Map) -> Rows:
    rows, quantity = measured.measurements.rows, measured.quantity
    judged = any(row.versus_range for row in rows)
    doubted = any(map(measured.doubts, rows))
    return [
        {
            "Region": f"{row.segment} {row.region}" if row.segment else row.region,
            "Slice": "all" if row.slice is None else str(row.slice + 1),
            f"{quantity.name}, {quantity.unit}": quantity.text(row.statistics.mean) + "?" * bool(measured.doubts(row)),
            "±": _number(row.uncertainty, quantity.decimals + 1),
            "SD": quantity.text(row.statistics.sd),
            "Pixels": str(row.statistics.pixels),
        }
        | ({"Range": row.versus_range or ""} if judged else {})
        | ({"Doubt": ", ".join(dict.fromkeys(flag.code for flag in measured.doubts(row)))} if doubted else {})
        for row in rows
    ]


def comparison(measured: Map, manual: np.ndarray) -> Rows:
    """The measured contours against manual ones (slice, frame, y, x) that lie on the map."""
    if measured.labels is None or not (measured.labels.any((1, 2)) & manual.any((1, 2, 3))).any():
        return []
    ours = np.broadcast_to(measured.labels[:, None], manual.shape)
    found = compare(ours, manual, measured.geometry.pixel_mm, measured.values)
    rows = [_compared(str(k + 1), str(frame + 1), each) for (k, frame), each in found.images.items()]
    return rows + [_compared("mean", "", found.mean)] * (len(rows) > 1)


def overlap(before: np.ndarray, after: np.ndarray, anchors: Iterable[int]) -> Rows:
    """How well each frame's manual wall covers that of its slice's anchor frame."""
    return [
        {"Slice": str(k + 1), "Frame": str(frame + 1), "With frame": str(anchor + 1)}
        | {
            heading: _number(dice(labels[k, frame] == MYOCARDIUM, labels[k, anchor] == MYOCARDIUM), 3)
            for heading, labels in (("Dice, uncorrected", before), ("Dice, corrected", after))
        }
        for k, anchor in enumerate(anchors)
        for frame in np.flatnonzero(before[k].any((1, 2)))
        if frame != anchor
    ]


def methods(results: Iterable[Map], manual: Outlines | None) -> Rows:
    """Each result within its own automatic contours, and its mean Dice with the manual ones."""
    rows = []
    for result in results:
        assert result.correction
        used, wall = result.correction, result.measurements.of(WALL)
        row = {
            "Method": used.settings.method,
            "T1, ms": result.quantity.text(wall.mean if wall else np.nan),
            "SD": result.quantity.text(wall.sd if wall else np.nan),
            "Folded": str((used.jacobian <= 0).sum()),
        }
        if manual:
            agreement = comparison(result, manual.corrected(used.displacement).on_frames(used.settings.reference))
            row["Dice"] = agreement[-1]["Dice"] if agreement else "–"
        rows.append(row)
    return rows


def put_rows(scan: Scan, role: str, title: str, rows: Rows) -> None:
    """With no rows, the table goes."""
    if not rows:
        scan.remove(role)
        return
    columns = {}
    for heading in rows[0]:
        columns[heading] = vtk.vtkStringArray()
        for row in rows:
            columns[heading].InsertNextValue(row[heading])
    _put(scan, role, title, columns)


def put_numbers(scan: Scan, role: str, title: str, columns: Mapping[str, np.ndarray]) -> Node:
    return _put(scan, role, title, {name: numpy_to_vtk(np.array(each, float), True) for name, each in columns.items()})


def _put(scan: Scan, role: str, title: str, columns: Mapping[str, Node]) -> Node:
    table = vtk.vtkTable()
    for heading, column in columns.items():
        column.SetName(heading)
        table.AddColumn(column)
    node = scan.get(role) or scan.add(role, "vtkMRMLTableNode", title)
    node.SetAndObserveTable(table)
    node.SetLocked(True)
    return node


def _compared(slice_name: str, frame_name: str, found: Agreement) -> dict[str, str]:
    values = {heading: _number(getattr(found, name), decimals) for heading, name, decimals in _COMPARED}
    return {"Slice": slice_name, "Frame": frame_name} | values


def _number(value: float, decimals: int) -> str:
    return "–" if np.isnan(value) else f"{value:.{decimals}f}"
