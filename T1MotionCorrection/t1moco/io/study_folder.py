"""A study as a folder of files, and back."""

import json
from pathlib import Path

from t1moco.analysis.study import Examination
from t1moco.io import dicom, result_folder, study_schema
from t1moco.io.dicom.study_objects import study_objects
from t1moco.io.nifti import WriteImages, image_writer
from t1moco.io.report.html import to_html
from t1moco.io.report.pdf import first_page_picture, to_pdf
from t1moco.io.report.study_report import study_report
from t1moco.io.study_schema import STUDY_RECORD

_SLICE = "slices/{:02}"


def write(study: Examination, folder: Path) -> None:
    """Into a folder that `staging.staged` gave."""
    with image_writer() as write_images:
        _write_maps(study, folder, write_images)
        report = study_report(study)
        (folder / "report.html").write_text(to_html(report), encoding="utf-8")
        (folder / "report.pdf").write_bytes(pdf := to_pdf(report))
        objects = study_objects(study, pdf, first_page_picture(pdf))
        dicom.write(folder / "dicom", objects.series.items())
    record = study_schema.encode_study(study) | study_schema.describe_study(study)
    for index, (entry, measured) in enumerate(zip(record["slices"], study.slices, strict=True), 1):
        entry |= {
            "folder": _SLICE.format(index),
            "dicom": "dicom/{}/{:04}.dcm".format(*objects.image_of[measured.name]),
        }
    (folder / STUDY_RECORD).write_text(json.dumps(record, indent=2, allow_nan=False), encoding="utf-8")


def _write_maps(study: Examination, folder: Path, write_images: WriteImages) -> None:
    for index, measured in enumerate(study.slices, 1):
        (own := folder / _SLICE.format(index)).mkdir(parents=True)
        result_folder.write_map(measured, own, write_images)
    for index, position in enumerate(study.positions, 1):
        for parameter, each in position.maps.items():
            (own := folder / "maps" / f"{parameter}_{index}").mkdir(parents=True)
            images = {"values": each.values, "labels": each.labels, "segments": each.measurements.layout.segments}
            present = {stem: image for stem, image in images.items() if image is not None}
            write_images(own, present, each.geometry, ["values"] * each.provenance.synthetic)


def read(folder: Path) -> Examination:
    """What `write` wrote. It needs none of the source's files."""
    with result_folder.intact(folder):
        record = json.loads((folder / STUDY_RECORD).read_bytes())
        study_schema.check_version(record, folder)
        slices = []
        for entry in record["slices"]:
            exported = [folder / entry["dicom"]] if (folder / "dicom").is_dir() else []
            slices.append(result_folder.read(folder / entry["folder"], exported))
        return study_schema.decode_study(record, slices)
