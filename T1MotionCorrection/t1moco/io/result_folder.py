"""A map as a folder of files, and back."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydicom.errors import InvalidDicomError

from t1moco.analysis.measured import Map
from t1moco.errors import InputError
from t1moco.io import dicom, schema
from t1moco.io.dicom.provenance import read_source
from t1moco.io.nifti import WriteImages, image_writer, read_image
from t1moco.io.report.html import to_html
from t1moco.io.report.series_report import series_report
from t1moco.io.schema import RECORD, Record
from t1moco.io.tables import write_measurements


def write(measured: Map, folder: Path) -> None:
    """Into a folder that `staging.staged` gave."""
    with image_writer() as write_images:
        write_map(measured, folder, write_images)
        dicom.write(folder / "dicom", dicom.objects(measured))
        write_measurements(folder / "measurements.csv", measured)
        (folder / "report.html").write_text(to_html(series_report(measured)), encoding="utf-8")


def write_map(measured: Map, folder: Path, write_images: WriteImages) -> None:
    """The images and report.json alone."""
    record, images = schema.encode(measured)
    if (segments := measured.measurements.layout.segments).any():
        images["segments"] = segments
    synthetic = [*record.get("generated", ())]
    if measured.provenance.synthetic:
        synthetic += [measured.quantity.stem, *schema.FIT_STEMS.values(), "corrected"]
    write_images(folder, images, measured.geometry, synthetic)
    record |= schema.describe(measured) | {"images": list(images)}
    (folder / RECORD).write_text(json.dumps(record, indent=2, allow_nan=False), encoding="utf-8")


def read(folder: Path, exported: list[Path] | None = None) -> Map:
    """What `write` wrote. The identity comes from its DICOM images, or from those in `exported`, if they are there."""
    with intact(folder):
        record = read_record(folder)
        geometry = schema.decode_geometry(record["geometry"])
        images = {stem: read_image(folder, stem, geometry) for stem in record["images"]}
        stored = schema.decode(record, images, None)
        if exported is None:
            exported = sorted(
                folder.glob(f"dicom/{stored.quantity.stem}{'' if geometry.located else '_colour'}/[0-9]*.dcm")
            )
        if not (record["from_dicom"] and exported):
            return stored
        return schema.decode(record, images, read_source(exported, stored, record["identity"]))


def read_record(folder: Path) -> Record:
    """Its report.json alone."""
    if not (folder / RECORD).is_file():
        inside = ", ".join(sorted(path.parent.name for path in folder.glob(f"*/{RECORD}")))
        reason = f"holds several results; name one: {inside}" if inside else f"has no {RECORD}"
        raise InputError(f"{folder}: {reason}")
    record = json.loads((folder / RECORD).read_bytes())
    schema.check_version(record, folder)
    return record


@contextmanager
def intact(folder: Path) -> Iterator[None]:
    """Around the reading of a folder of ours."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{folder}: {Path(error.filename).name} is missing from this result") from error
    except (ValueError, KeyError, TypeError, AttributeError, zlib.error, InvalidDicomError) as error:
        raise InputError(f"{folder}: is damaged, or not a result of t1moco") from error
