"""All that is shown about a scan, worked out anew after each change. Exports never use it: they read the scene."""

import logging
from dataclasses import dataclass, field

import numpy as np
import qt

from t1moco import InputError, Result
from T1MotionCorrectionLib.scene import insertions, manual, measuring, results, tables
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.stored import AlteredError
from T1MotionCorrectionLib.scene.tables import Rows
from T1MotionCorrectionLib.steps import Steps

_MOST_UNDO_STEPS = 50


@dataclass(eq=False)
class Assessment:
    findings: Result | None = None
    problem: str = ""
    """Why nothing is measured."""
    manual: np.ndarray | None = None
    """(slice, frame, y, x), on the frames as they were acquired."""
    manual_on_map: np.ndarray | None = None
    manual_notes: tuple[str, ...] = ()
    measurements: Rows = field(default_factory=list)
    comparison: Rows = field(default_factory=list)
    overlap: Rows = field(default_factory=list)
    methods: Rows = field(default_factory=list)
    """The result beside the earlier one of another method."""


def assessing(scan: Scan) -> Steps[Assessment]:
    """Brings the tables and the proposed insertion points up to date too."""
    try:
        found = yield from _assessing(scan)
    except InputError as error:
        found = Assessment(problem=str(error))
    except Exception as error:  # whatever it is, the last numbers must not stay on show
        logging.exception("Measuring %s failed", scan.name)
        found = Assessment(problem=f"Measuring failed: {error!r}")
    mark = f"{results.SYNTHETIC} " * bool(found.findings and found.findings.provenance.synthetic)
    for name in ("measurements", "comparison", "overlap"):
        tables.put_rows(scan, f"result.tables.{name}", mark + name, getattr(found, name))
    return found


def _assessing(scan: Scan) -> Steps[Assessment]:
    found = Assessment()
    for key in ("result", "earlier", "imported"):
        try:
            scan.stored[key].read()
        except AlteredError as error:
            results.withdraw(scan) if key == "result" else scan.stored[key].clear()
            scan.notice = f"{error} What relied on it was withdrawn."
    if edited := measuring.edited(scan):
        found.findings = edited
        yield
        layout = edited.measurements.layout
        yield
        found.measurements = tables.measurements(edited)
        _note_edit(scan, edited.labels)
        yield
        insertions.show(scan, layout.landmarks)
    if outlines := manual.outlines(scan):
        found.manual, found.manual_notes = outlines.on_frames(scan.reference), outlines.notes
        if found.findings:
            found.manual_on_map = measuring.on_map(scan, outlines)
            found.comparison = tables.comparison(found.findings, found.manual_on_map)
            anchors = measuring.nearest_to_map(scan, found.manual)
            found.overlap = tables.overlap(found.manual, found.manual_on_map, anchors)
    if (earlier := scan.stored["earlier"].read()) and (result := scan.result):
        found.methods = tables.methods([earlier, result], outlines)
    return found


def _note_edit(scan: Scan, labels: np.ndarray | None) -> None:
    """A drag is one step, when it ends."""
    is_dragging = qt.QApplication.mouseButtons() != qt.Qt.NoButton and scan.history
    if labels is not None and not is_dragging and not (scan.history and np.array_equal(labels, scan.history[-1])):
        scan.history[:] = [*scan.history[-_MOST_UNDO_STEPS:], labels]
