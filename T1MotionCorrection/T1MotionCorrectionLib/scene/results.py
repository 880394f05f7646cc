"""Putting a result in and taking it out, while the user's own drawings stay wherever they still hold."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from t1moco import Choices, Map, Result
from t1moco.io import schema
from t1moco.io.contours import Outlines
from T1MotionCorrectionLib.scene import contour_curves, contours, insertions, manual, regions, segments
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.stored import AlteredError
from T1MotionCorrectionLib.steps import Steps

SYNTHETIC = "SYNTHETIC"


def withdraw(scan: Scan, next_method: str | None = None) -> None:
    """If it gives way to another method's result, it is kept for comparison."""
    if not next_method or next_method == _method(scan, "earlier"):
        scan.stored["earlier"].clear()
    scan.history.clear()
    if not scan.node.GetParameter("result"):
        if not scan.series:  # a finished map may have been outlined by hand before the network was asked
            contour_curves.remove(scan)
            scan.set_option("edited", contours.edited_slices(scan))
        return
    try:
        edited = contours.edited_slices(scan)
    except AlteredError:
        edited = []
    scan.remove(contour_curves.ROLE)
    if next_method and (method := _method(scan, "result")) not in (None, next_method):
        scan.stored["result"].move_to(scan.stored["earlier"], str(method))
    scan.stored["result"].clear()
    scan.stored["ecv"].clear()
    scan.set_option("edited", edited)
    _replace_contours(scan, np.zeros(scan.shape, np.uint8), kept=edited)
    insertions.show(scan, {})


def give_up(scan: Scan) -> None:
    """Leaves only what is left of the scan's frames."""
    for branch in ("ecv", "result", "earlier", "imported", "drawn", "manual", "view"):
        scan.remove(branch)
    scan.discard(scan.node)


def install(scan: Scan, result: Map) -> Steps[None]:
    """Nothing changes before the first step, and the scan has the result only after the last."""
    yield
    marked = _marked_slices(scan)
    withdraw(scan, result.correction.settings.method if result.correction else None)
    yield from scan.stored["result"].writing(*_encode(scan, result), SYNTHETIC * result.provenance.synthetic)
    reference = result.correction.settings.reference if result.correction else scan.reference
    moved = {k for k, frame in reference.items() if scan.reference.get(k, frame) != frame}
    edited = set(scan.option("edited", ()))
    lost = sorted((edited | marked) & moved)
    regions.erase(scan, lost)
    insertions.erase(scan, lost)
    scan.set_option("reference", reference)
    _replace_contours(scan, contours.automatic(scan), kept=edited - moved)
    numbers = ", ".join(str(k + 1) for k in lost)
    scan.notice = numbers and f"Slice {numbers} has a new reference frame, so what was drawn on its map was removed."


def restoring(saved: Result, origin: str) -> Steps[Scan]:
    """A saved map as a scan, with its settings and the choices that it was measured by."""
    bare, choices = replace(saved, choices=Choices()), saved.choices
    source = saved.series if saved.correction else replace(bare, labels=None)
    scan = yield from Scan.creating(source, origin, saved.anonymous)
    if saved.correction or saved.labels is not None:
        yield from install(scan, bare)
    if correction := saved.correction:
        used, series = correction.settings, correction.series
        unasked = {(k, each.frame) for k, faults in correction.faults.items() for each in faults if each.left_out}
        scan.set_option("dropped", {k: [i for i in own if (k, i) not in unasked] for k, own in used.dropped.items()})
        scan.set_option("kept", used.kept)
        factor = None if used.t1_factor == series.t1_factor else used.t1_factor
        scan.set_option("settings", {"method": used.method, "t1_factor": factor, "weights": used.weights})
        found = {name: getattr(series, name) for name in ("sequence", "times_ms", "times_source")}
        scan.set_option("found", found | {"files": []})
    for name in ("offset_percent", "reference_range", "levels"):
        scan.set_option(name, getattr(choices, name))
    insertions.give(scan, insertions.ANTERIOR, choices.insertions)
    insertions.give(scan, insertions.INFERIOR, choices.inferior_insertions)
    for name, mask in choices.regions.items():
        segmentation = contours.node(scan)
        segments.write(scan, segmentation, segmentation.GetSegmentation().AddEmptySegment("", name), mask)
    if choices.outside_labels is not None:
        manual.keep(scan, Outlines(np.zeros(scan.target.shape, np.uint8), choices.outside_labels))
    return scan


def undo_edit(scan: Scan) -> None:
    if len(scan.history) > 1:
        scan.history.pop()
        scan.remove(contour_curves.ROLE)
        contours.set_labels(scan, scan.history[-1])


def adopt_contours(scan: Scan, labels: np.ndarray) -> None:
    """On the slices that these outline."""
    contour_curves.remove(scan)
    _replace_contours(scan, labels, kept=np.flatnonzero(~labels.any((1, 2))).tolist())


def restore_contours(scan: Scan, k: int) -> None:
    scan.remove(f"{contour_curves.ROLE}.{k}")
    _replace_contours(scan, contours.automatic(scan), kept=set(range(scan.shape[0])) - {k})


def held_references(scan: Scan) -> Mapping[int, int]:
    """The reference frames of the next run: those that the user chose, and those that drawings rely on."""
    edited = contours.edited_slices(scan) if scan.result else scan.option("edited", ())
    relied_on = {k: scan.reference[k] for k in {*edited, *_marked_slices(scan)} if k in scan.reference}
    held = relied_on | scan.option("chosen_reference", {})
    return {k: frame for k, frame in held.items() if frame not in scan.dropped.get(k, ())}


def _method(scan: Scan, key: str) -> str | None:
    return scan.option(key, {}).get("record", {}).get("settings", {}).get("method")


def _marked_slices(scan: Scan) -> set[int]:
    """Those with a drawn region or a given insertion point."""
    in_regions = {int(k) for mask in regions.masks(scan).values() for k in np.flatnonzero(mask.any((1, 2)))}
    return in_regions | {k for side in (insertions.ANTERIOR, insertions.INFERIOR) for k in insertions.given(scan, side)}


def _replace_contours(scan: Scan, labels: np.ndarray, kept: Collection[int]) -> None:
    is_kept = np.isin(np.arange(len(labels)), list(kept))[:, None, None]
    contours.set_labels(scan, np.where(is_kept, contours.labels(scan), labels) if kept else labels)


def _encode(scan: Scan, result: Map) -> tuple[schema.Record, schema.Images]:
    record, images = schema.encode(result)
    return record, {stem: image for stem, image in images.items() if stem not in scan.source_images}
