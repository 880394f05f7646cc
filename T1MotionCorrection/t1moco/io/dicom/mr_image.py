"""Single-frame images, which every archive and viewer takes."""

import numpy as np
from pydicom import Dataset
from pydicom.uid import MRImageStorage

from t1moco.io.dicom import items
from t1moco.io.dicom.common import Export
from t1moco.io.report.colours import captioned
from t1moco.maps import PRIVATE_SCHEME, Correction, Quantity
from t1moco.series import FrameSource

_LARGEST_UNSIGNED, _LARGEST_SIGNED = 65535, 32767
_SCANNERS_MAP = ("SCANNERMAP", PRIVATE_SCHEME, "The scanner's own map of the source images")
_REQUIRED = "RepetitionTime EchoTime EchoTrainLength PatientPosition PositionReferenceIndicator"
_OPTIONAL = (
    "MagneticFieldStrength FlipAngle ProtocolName SequenceName ContrastBolusAgent ContrastBolusStartTime HeartRate"
    " NominalInterval"
)


def map_images(export: Export, quantity: Quantity, values: np.ndarray) -> list[Dataset]:
    """One image a slice, 0 where the map is invalid."""
    top = export.measured.window[1] if quantity == export.measured.quantity else quantity.top
    series = _series(
        export, quantity.stem, f"{quantity.name} map", [f"{quantity.name.upper()} MAP"], quantity.step, (0, top)
    )
    mapping = items.value_mapping(quantity, quantity.step, (1, _LARGEST_UNSIGNED))
    series.update(items.item(ScanningSequence="RM", RealWorldValueMappingSequence=[mapping]))
    series.add_new("PixelPaddingValue", "US", 0)
    stored = to_pixels(values, quantity)
    images = [_image(export, series, k + 1, k, export.sources(k), pixels) for k, pixels in enumerate(stored)]
    for k, theirs in enumerate(export.measured.dicom.maps if export.measured.dicom else ()):
        if theirs:
            images[k].ReferencedImageSequence = items.source_images(theirs, _SCANNERS_MAP)
            images[k].ReferencedSeriesSequence = items.referenced_series([*export.sources(k), *theirs])
    return images


def to_pixels(values: np.ndarray, quantity: Quantity) -> np.ndarray:
    # Only the error of a hopeless fit exceeds 16 bits; wrapping around would make it look good.
    return np.rint(np.nan_to_num(values.astype(np.float64) / quantity.step)).clip(0, _LARGEST_UNSIGNED).astype("<u2")


def frame_images(export: Export, correction: Correction) -> list[Dataset]:
    """The corrected frames with their times. Dropped frames are left out, so that no other program fits them."""
    frames = correction.corrected
    lowest = float(np.nanmin(frames))
    peak = max(float(np.nanmax(frames)), -lowest) or 1.0
    step = 1.0 if 255 <= peak <= _LARGEST_SIGNED else 10.0 ** np.ceil(np.log10(peak / _LARGEST_SIGNED))
    moved = correction.settings.method != "none"
    kinds = ["R" if correction.series.signed else "M", *["MOCO"] * moved]
    series = _series(export, "corrected", "Corrected frames" if moved else "Frames", kinds, step, (lowest, peak))
    series.ScanningSequence = ["GR", "IR"]
    images: list[Dataset] = []
    for k, frame in np.ndindex(frames.shape[:2]):
        if frame not in correction.settings.dropped.get(k, ()):
            stored = np.rint(np.nan_to_num(frames[k, frame]) / step).astype("<i2" if lowest < 0 else "<u2")
            images.append(_image(export, series, len(images) + 1, k, export.sources(k)[frame : frame + 1], stored))
            (images[-1].InversionTime,) = items.decimals([float(correction.series.times_ms[k, frame])])
    return images


def pictures(export: Export) -> list[Dataset]:
    """The map in colour with its scale, as secondary captures: to look at, not to measure."""
    measured = export.measured
    series = export.picture_series(f"{measured.quantity.stem}_colour", f"{measured.quantity.name} colour picture")
    images = []
    for k in range(len(measured.values)):
        image = export.image(series, k + 1, export.sources(k), k)
        if export.sources(k):
            image.SourceImageSequence = items.source_images(export.sources(k))
        image.set_pixel_data(np.asarray(captioned(measured, k)), "RGB", 8, generate_instance_uid=False)
        images.append(image)
    return images


def _series(
    export: Export, name: str, title: str, kinds: list[str], step: float, window: tuple[float, float]
) -> Dataset:
    series = export.image_series(name, title, MRImageStorage)
    series.update(export.copy(_REQUIRED, required=True))
    series.update(export.copy(_OPTIONAL))
    series.update(items.pixel_measures(export.measured.geometry))
    series.ImageType = ["DERIVED", "SECONDARY", *kinds, *["SYNTHETIC"] * export.measured.provenance.synthetic]
    series.FrameOfReferenceUID = export.uid("FrameOfReferenceUID")
    series.update(items.item(SequenceVariant="NONE", ScanOptions=None, MRAcquisitionType="2D", ImageLaterality="U"))
    series.WindowCenter, series.WindowWidth = items.decimals([sum(window) / 2, max(window[1] - window[0], 1)])
    if step != 1:
        series.RescaleSlope, series.RescaleIntercept = items.decimals([step, 0])
        series.RescaleType = "US"
    return series


def _image(
    export: Export, series: Dataset, number: int, k: int, sources: tuple[FrameSource, ...], pixels: np.ndarray
) -> Dataset:
    image = export.image(series, number, sources, k)
    image.update(items.placement(export.measured.geometry.plane(k)))
    if sources:
        image.SourceImageSequence = items.source_images(sources)
    image.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
    return image
