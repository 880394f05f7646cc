"""The stored form of series and maps, for result folders and Slicer's scenes alike.

It is a record of JSON's own types, and images by name. Like everything for people, it counts slices and frames from 1.
Renaming a class or a field must not change it: each key is written out here.
"""

import base64
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import filereader, filewriter
from pydicom.filebase import DicomBytesIO

from t1moco.analysis.choices import Choices, Level
from t1moco.analysis.clues import Sighting
from t1moco.analysis.facts import facts
from t1moco.analysis.flags import MEASUREMENT_CODES, NOTICE, Flag
from t1moco.analysis.measured import EcvInputs, Map, Provenance, fingerprint
from t1moco.analysis.measurements import Measurement
from t1moco.errors import InputError
from t1moco.faults import Cause, Fault
from t1moco.geometry import Geometry
from t1moco.maps import QUANTITIES, Correction, Maps
from t1moco.series import DicomSource, FrameSource, Sequence, Series
from t1moco.settings import Settings
from t1moco.version import VERSION

FORMAT_VERSION = 1
RECORD = "report.json"
Record = dict[str, Any]
Images = dict[str, np.ndarray]
"""(slice, …, y, x) arrays, by file stem."""

FIT_STEMS = {"t1": "t1", "t1_star": "t1_star", "t1_sd": "t1_sd", "r2": "r2", "a": "fit_a", "b": "fit_b"}
_CORRECTION_STEMS = {name: name for name in ("corrected", "displacement", "jacobian")} | {
    "uncorrected_t1": "t1_uncorrected"
}
_PLAIN_SERIES = ("name", "description", "signed", "t1_factor", "times_source")
_PLAIN_SETTINGS = ("method", "device", "parameters", "t1_factor")
_SOURCE_KEYS = ("sop_class_uid", "sop_instance_uid", "series_instance_uid", "frame_number")
_SIGHTING_KEYS = ("anterior", "inferior", "septum_chance", "order_chance", "levels", "border_sd_mm")
_ECV_FACTS = ("T1 factor", "Native", "Post-contrast")


def check_version(record: Record, subject: object = "the stored map") -> None:
    """Refuses a record that a later release wrote."""
    if (version := record["format_version"]) != FORMAT_VERSION:
        raise InputError(f"{subject}: has format {version!r}, and t1moco {VERSION} reads format {FORMAT_VERSION}")


def encode_series(series: Series) -> tuple[Record, Images]:
    """Without its `dicom`, which names the patient: see `encode_source`."""
    stored = {name: getattr(series, name) for name in (*_PLAIN_SERIES, "sequence", "times_ms", "notes")}
    stored |= {"doubts": dict(series.doubts)} if series.doubts else {}
    record = {"format_version": FORMAT_VERSION, "series": stored, "geometry": encode_geometry(series.geometry)}
    return plain(record), _present({"frames": series.frames, "t1_scanner": series.scanner_t1})


def decode_series(record: Record, images: Images, dicom: DicomSource | None) -> Series:
    """The reverse of `encode_series`. It also takes what `encode` made of a corrected series."""
    check_version(record)
    stored = record["series"]
    return Series(
        frames=images["frames"],
        times_ms=np.array(stored["times_ms"]),
        sequence=Sequence(stored["sequence"]),
        geometry=decode_geometry(record["geometry"]),
        notes=tuple(stored["notes"]),
        doubts=stored.get("doubts", {}),
        scanner_t1=images.get("t1_scanner"),
        dicom=dicom,
        **{name: stored[name] for name in _PLAIN_SERIES},
    )


def encode(measured: Map) -> tuple[Record, Images]:
    """All that `decode` needs but the map's `dicom`. Nothing is measured."""
    choices, made = measured.choices, measured.provenance
    record = {
        "format_version": FORMAT_VERSION,
        "kind": "map",
        "quantity": measured.quantity.name,
        "unit": measured.quantity.unit,
        "anonymous": measured.anonymous,
        "from_dicom": measured.dicom is not None,
        "series": {"name": measured.name, "description": measured.description, "notes": []},
        "geometry": encode_geometry(measured.geometry),
        "fingerprint": made.fingerprint,
        "synthetic": made.synthetic,
        "versions": {"t1moco": VERSION, **made.versions},
        "automatic_contours": made.automatic_contours,
        "pure_wall": made.pure_wall,
        "aligns_by_contours": made.aligns_by_contours,
        "sightings": _by_slice(made.sightings, lambda seen: {key: getattr(seen, key) for key in _SIGHTING_KEYS}),
        "choices": {
            "offset_percent": choices.offset_percent,
            "reference_range": choices.reference_range,
            "window": choices.window,
            "regions": list(choices.regions),
            **{name: _by_slice(getattr(choices, name)) for name in ("insertions", "inferior_insertions", "levels")},
        },
    }
    drawn = np.stack([*choices.regions.values()], 1) != 0 if choices.regions else None
    labels = _labels({"labels": measured.labels, "labels_outside": choices.outside_labels, "regions": drawn})
    images = {measured.quantity.stem: measured.values, **labels}
    if measured.correction:
        _add_correction(measured.correction, record, images)
    if measured.ecv:
        _add_ecv(measured.ecv, record, images)
    return plain(record), images


def decode(record: Record, images: Images, dicom: DicomSource | None) -> Map:
    """The reverse of `encode`."""
    check_version(record)
    quantity, chosen = QUANTITIES[record["quantity"]], record["choices"]
    correction = _correction(record, images, dicom) if record["kind"] == "result" else None
    source = next(images[stem] for stem in ("frames", "t1_native", quantity.stem) if stem in images)
    return Map(
        quantity=quantity,
        values=images[quantity.stem],
        geometry=decode_geometry(record["geometry"]),
        provenance=Provenance(
            fingerprint=record.get("fingerprint") or fingerprint(source),
            sequence=correction.series.sequence if correction else None,
            t1_factor=correction.settings.t1_factor if correction else None,
            synthetic=record["synthetic"],
            versions=record["versions"],
            automatic_contours=tuple(record.get("automatic_contours", ())),
            sightings=_from_slices(record.get("sightings", {}), _sighting),
            pure_wall=record.get("pure_wall", False),
            aligns_by_contours=record.get("aligns_by_contours", False),
        ),
        name=record["series"]["name"],
        description=record["series"]["description"],
        dicom=dicom,
        labels=_labels({"labels": images.get("labels")}).get("labels"),
        choices=Choices(
            offset_percent=chosen["offset_percent"],
            insertions=_from_slices(chosen["insertions"], tuple),
            inferior_insertions=_from_slices(chosen["inferior_insertions"], tuple),
            levels=_from_slices(chosen["levels"], Level),
            regions={name: images["regions"][:, i] > 0 for i, name in enumerate(chosen["regions"])},
            reference_range=chosen["reference_range"] and tuple(chosen["reference_range"]),
            outside_labels=images.get("labels_outside"),
            window=tuple(chosen["window"]) if chosen.get("window") else None,
        ),
        anonymous=record["anonymous"],
        correction=correction,
        ecv=_ecv(record, images) if "haematocrit" in record else None,
    )


def describe(measured: Map) -> Record:
    """What report.json adds to the stored record: all that was measured and said."""
    acquisition = measured.acquisition
    record = {
        "notice": NOTICE,
        "identity": measured.identity,
        "acquisition": {
            name: getattr(acquisition, name)
            for name in ("scanner", "field_strength_t", "heart_rate_bpm", "scheme", "contrast_delay_min")
        },
        "contrast": measured.contrast,
        "method": facts(measured),
        "flags": [encode_flag(flag) for flag in measured.flags],
        "invalid_pixels": np.isnan(measured.values).sum((1, 2)),
        "landmarks": _by_slice(measured.measurements.layout.landmarks, asdict),
        "measurements": [describe_row(row) | _doubts(measured, row) for row in measured.measurements.rows],
        "scanner_comparison": [_counted(asdict(gap)) for gap in measured.scanner_gaps],
        "outside_contours": measured.agreement and asdict(measured.agreement),
    }
    return plain(record)


def describe_row(row: Measurement) -> Record:
    place = _counted({"region": row.region, "slice": row.slice, "segment": row.segment})
    return place | asdict(row.statistics) | {"uncertainty": row.uncertainty, "versus_range": row.versus_range}


def _doubts(measured: Map, row: Measurement) -> Record:
    return {"doubts": list(dict.fromkeys(flag.code for flag in measured.doubts(row)))}


def encode_flag(flag: Flag) -> Record:
    return _counted({"slice": flag.slice, "frame": flag.frame, "code": flag.code, "message": flag.message})


def decode_flag(stored: Record) -> Flag:
    k, frame = (stored[name] and stored[name] - 1 for name in ("slice", "frame"))
    return Flag(k, frame, stored["code"], stored["message"])


def encode_geometry(geometry: Geometry) -> Record:
    stored = {"affine": geometry.affine, "thickness_mm": geometry.thickness_mm, "located": geometry.located}
    return plain(stored | _present({"planes": geometry.planes}))


def decode_geometry(stored: Record) -> Geometry:
    planes = np.array(stored["planes"]) if "planes" in stored else None
    return Geometry(np.array(stored["affine"]), stored["thickness_mm"], stored["located"], planes)


def encode_source(source: DicomSource) -> Record:
    """It names the patient. Scenes store it; result folders read it back from their DICOM objects."""
    buffer = DicomBytesIO()
    buffer.is_little_endian, buffer.is_implicit_VR = True, False
    filewriter.write_dataset(buffer, source.header)
    frames, maps = (
        [[[getattr(image, key) for key in _SOURCE_KEYS] for image in images] for images in slices]
        for slices in (source.frames, source.maps)
    )
    return {"header": base64.b64encode(buffer.getvalue()).decode(), "frames": frames, "maps": maps}


def decode_source(stored: Record) -> DicomSource:
    """The reverse of `encode_source`."""
    buffer: Any = DicomBytesIO(base64.b64decode(stored["header"]))
    header = filereader.read_dataset(buffer, False, True)
    header.decode()
    frames, maps = (
        tuple(tuple(FrameSource(*image) for image in images) for images in stored[key]) for key in ("frames", "maps")
    )
    return DicomSource(header, frames, maps)


def plain(value: Any) -> Any:
    """In JSON's own types, with null for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _sighting(stored: Record) -> Sighting:
    anterior, inferior, septum_chance, order_chance, levels, border_sd_mm = (stored[key] for key in _SIGHTING_KEYS)
    return Sighting(anterior, inferior, septum_chance, order_chance, tuple(levels), tuple(border_sd_mm))


def _add_correction(correction: Correction, record: Record, images: Images) -> None:
    series, frames = encode_series(correction.series)
    used = correction.settings
    record |= series | {"kind": "result", "model": correction.model, "generated": list(correction.generated)}
    record["settings"] = {name: getattr(used, name) for name in _PLAIN_SETTINGS} | {
        "reference": _by_slice(used.reference, lambda frame: frame + 1),
        "dropped": _by_slice(used.dropped, lambda frames: [frame + 1 for frame in frames]),
        "kept": _by_slice(used.kept, lambda frames: [frame + 1 for frame in frames]),
        "weights": used.weights and str(used.weights),
    }
    record["faults"] = _by_slice(correction.faults, lambda faults: [_encode_fault(fault) for fault in faults])
    images |= _present({"t1_with_left_out": correction.t1_with_left_out})
    images |= frames | _labels({"outlines": used.outlines}) | dict(correction.generated)
    images |= {stem: getattr(correction.maps, name) for name, stem in FIT_STEMS.items()}
    images |= {stem: getattr(correction, name) for name, stem in _CORRECTION_STEMS.items()}


def _correction(record: Record, images: Images, dicom: DicomSource | None) -> Correction:
    used = record["settings"]
    return Correction(
        series=decode_series(record, images, dicom),
        settings=Settings(
            reference=_from_slices(used["reference"], lambda frame: frame - 1),
            dropped=_from_slices(used["dropped"], lambda frames: tuple(frame - 1 for frame in frames)),
            kept=_from_slices(used.get("kept", {}), lambda frames: tuple(frame - 1 for frame in frames)),
            weights=used["weights"] and Path(used["weights"]),
            outlines=images.get("outlines"),
            **{name: used[name] for name in _PLAIN_SETTINGS},
        ),
        model=record["model"],
        faults=_from_slices(record.get("faults", {}), lambda faults: tuple(map(_decode_fault, faults))),
        t1_with_left_out=images.get("t1_with_left_out"),
        maps=Maps(**{name: images[stem] for name, stem in FIT_STEMS.items()}),
        generated={stem: images[stem] for stem in record["generated"]},
        **{name: images[stem] for name, stem in _CORRECTION_STEMS.items()},
    )


def _encode_fault(fault: Fault) -> Record:
    return _counted({"cause": fault.cause, "frame": fault.frame, "amount": fault.amount, "left_out": fault.left_out})


def _decode_fault(stored: Record) -> Fault:
    return Fault(Cause(stored["cause"]), stored["frame"] and stored["frame"] - 1, stored["amount"], stored["left_out"])


def _add_ecv(inputs: EcvInputs, record: Record, images: Images) -> None:
    record["haematocrit"] = {"value": inputs.haematocrit, "synthetic": inputs.synthetic_haematocrit}
    record["blood_t1_ms"] = [{"slice": k + 1, "native": a, "post": b} for k, (a, b) in inputs.blood_t1_ms.items()]
    record |= {"flags": [encode_flag(flag) for flag in inputs.flags], "method": inputs.facts}
    images |= {"t1_native": inputs.t1_native, "t1_post": inputs.t1_post}


def _ecv(record: Record, images: Images) -> EcvInputs:
    found_anew = {*MEASUREMENT_CODES, "ecv_implausible"}
    return EcvInputs(
        t1_native=images["t1_native"],
        t1_post=images["t1_post"],
        blood_t1_ms={each["slice"] - 1: (each["native"], each["post"]) for each in record["blood_t1_ms"]},
        haematocrit=record["haematocrit"]["value"],
        synthetic_haematocrit=record["haematocrit"]["synthetic"],
        flags=tuple(decode_flag(flag) for flag in record["flags"] if flag["code"] not in found_anew),
        facts={heading: record["method"][heading] for heading in _ECV_FACTS},
    )


def _present(images: Mapping[str, np.ndarray | None]) -> Images:
    return {stem: image for stem, image in images.items() if image is not None}


def _labels(images: Mapping[str, np.ndarray | None]) -> Images:
    return {stem: image.astype(np.uint8) for stem, image in _present(images).items()}


def _by_slice(values: Mapping[int, Any], convert: Callable[[Any], Any] = lambda value: value) -> Record:
    return {str(k + 1): convert(value) for k, value in values.items()}


def _from_slices(values: Record, convert: Callable[[Any], Any]) -> dict[int, Any]:
    return {int(number) - 1: convert(value) for number, value in values.items()}


def _counted(entry: Record) -> Record:
    return entry | {name: entry[name] + 1 for name in ("slice", "frame") if entry.get(name) is not None}
