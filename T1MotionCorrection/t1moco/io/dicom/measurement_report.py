"""The measurements as a structured report, TID 1500."""

from collections.abc import Mapping
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from t1moco.analysis.facts import facts
from t1moco.analysis.flags import NOTICE
from t1moco.analysis.measured import Map
from t1moco.analysis.measurements import Measurement, Statistics
from t1moco.analysis.study.values import Value
from t1moco.io.dicom import items
from t1moco.io.dicom.common import Export
from t1moco.io.dicom.segmentation import instance_arguments, site
from t1moco.maps import PRIVATE_SCHEME, Quantity

_MEAN, _SD = Code("373098007", "SCT", "Mean"), Code("386136009", "SCT", "Standard Deviation")
_PIXELS, _COUNT = Code("PIXELS", PRIVATE_SCHEME, "Number of valid pixels"), Code("{pixels}", "UCUM", "pixels")


def measurement_report(
    export: Export, images: list[Dataset], regions: list[Dataset], numbers: Mapping[str, int]
) -> Dataset:
    """A group for each region over all slices, tied to its segment if `regions` is one object; then the flags."""
    measured = export.measured
    rows = [row for row in measured.measurements.rows if row.slice is None and row.statistics.pixels]
    groups = [_group(row, measured, regions, numbers[row.region]) for row in rows]
    offset = f"Border offset: {measured.choices.offset_percent:g}% of the wall's thickness"
    remarks = [*map(str, measured.flags), *(f"{name}: {fact}" for name, fact in facts(measured).items()), offset]
    return structured_report(export, f"{measured.quantity.name} measurements", groups, remarks, [*images, *regions])


def structured_report(
    export: Export, title: str, groups: list[Any], remarks: list[str], evidence: list[Dataset]
) -> Dataset:
    device = hd.sr.DeviceObserverIdentifyingAttributes(generate_uid(entropy_srcs=["t1moco"]), "t1moco")
    report = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=Code("25056-3", "LN", "MRI unspecified body region"),
        imaging_measurements=groups[:1],
    )
    measurements = report[0].ContentSequence[-1]
    evaluations = hd.sr.ContainerContentItem(
        Code("C0034375", "UMLS", "Qualitative Evaluations"), False, None, "CONTAINS"
    )
    evaluations.ContentSequence = hd.sr.ContentSequence(
        [
            hd.sr.TextContentItem(codes.DCM.Comment, items.line(remark, 1024), "CONTAINS")
            for remark in (*remarks, NOTICE)
        ]
    )
    report[0].ContentSequence.append(evaluations)
    series = export.series("measurements", title)
    document = hd.sr.ComprehensiveSR(evidence=evidence, content=report[0], **instance_arguments(series))
    # The constructor copies and searches all that it is given, and the other groups refer to no further object.
    measurements.ContentSequence.extend([group[0] for group in groups[1:]])
    document.update(export.patient_and_study())
    document.update(series)
    return document


def group_content(label: str, region: str, quantity: Quantity, found: Statistics | Value) -> dict[str, Any]:
    name, unit = Code(*quantity.code), Code(*items.unit_code(quantity))
    values = ((_MEAN, found.mean), (_SD, found.sd))
    measurements = [hd.sr.Measurement(name, round(v, 3), unit, derivation=how) for how, v in values if np.isfinite(v)]
    return {
        "tracking_identifier": hd.sr.TrackingIdentifier(generate_uid(), items.line(label)),
        "finding_sites": [hd.sr.FindingSite(site(region))],
        "measurements": [*measurements, hd.sr.Measurement(_PIXELS, found.pixels, _COUNT)],
    }


def _group(row: Measurement, measured: Map, regions: list[Dataset], number: int) -> Any:
    label = row.region + ", doubted" * bool(measured.doubts(row))
    content = group_content(label, row.region, measured.quantity, row.statistics)
    if len(regions) != 1:
        return hd.sr.MeasurementsAndQualitativeEvaluations(**content)
    source = hd.sr.SourceSeriesForSegmentation(regions[0].ReferencedSeriesSequence[0].SeriesInstanceUID)
    segment = hd.sr.ReferencedSegment(regions[0].SOPClassUID, regions[0].SOPInstanceUID, number, source_series=source)
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(referenced_segment=segment, **content)
