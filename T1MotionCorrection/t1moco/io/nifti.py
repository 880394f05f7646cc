"""NIfTI files. Our own hold arrays that are (slice, …, y, x) in memory and (x, y, slice, …) on disk.

SimpleITK does not serve here: it turns NaN into 0, fills a truncated file with zeros, and refuses a sheared stack.
"""

import gzip
import math
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from io import SEEK_END, BufferedIOBase
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from t1moco.errors import InputError
from t1moco.geometry import Geometry

_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
"""Between NIfTI's axes (RAS) and DICOM's (LPS), either way."""
_FIELDS = {  # the offset and type in NIfTI-1, and in NIfTI-2
    "sizeof_hdr": ((0, "i4"), (0, "i4")),
    "dim": ((40, "8i2"), (16, "8i8")),
    "datatype": ((70, "i2"), (12, "i2")),
    "bitpix": ((72, "i2"), (14, "i2")),
    "pixdim": ((76, "8f4"), (104, "8f8")),
    "vox_offset": ((108, "f4"), (168, "i8")),
    "scl_slope": ((112, "f4"), (176, "f8")),
    "scl_inter": ((116, "f4"), (184, "f8")),
    "xyzt_units": ((123, "u1"), (500, "i4")),
    "descrip": ((148, "S80"), (240, "S80")),
    "qform_code": ((252, "i2"), (344, "i4")),
    "sform_code": ((254, "i2"), (348, "i4")),
    "quatern": ((256, "3f4"), (352, "3f8")),
    "qoffset": ((268, "3f4"), (376, "3f8")),
    "srow": ((280, "(3,4)f4"), (400, "(3,4)f8")),
    "magic": ((344, "S3"), (4, "S3")),
}
_NIFTI_1, _NIFTI_2 = (
    np.dtype(
        {
            "names": list(_FIELDS),
            "offsets": [places[version][0] for places in _FIELDS.values()],
            "formats": [places[version][1] for places in _FIELDS.values()],
            "itemsize": size,
        }
    )
    for version, size in enumerate((348, 540))
)
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 32: "c8", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8"}
_TYPES |= {1280: "u8", 1792: "c16"}
_MILLIMETRES = 2
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_EXTENSION_FLAG = bytes(4)
_GZIP = 31
_SAMPLED, _WORTH_PACKING = 101, 0.25
_THREADS = 4

WriteImages = Callable[[Path, Mapping[str, np.ndarray], Geometry, Collection[str]], None]


@dataclass(frozen=True, eq=False)
class NiftiFile:
    """A file of which only the header has been read. A damaged one raises ValueError, EOFError or OSError."""

    path: Path
    header: np.void

    @classmethod
    def open(cls, path: Path) -> "NiftiFile":
        with _unpacked(path) as file:
            start = file.read(_NIFTI_2.itemsize).ljust(_NIFTI_2.itemsize, b"\0")
        for layout in (version.newbyteorder(order) for version in (_NIFTI_1, _NIFTI_2) for order in ("<", ">")):
            header = np.frombuffer(start, layout, 1)[0]
            is_nifti = header["sizeof_hdr"] == layout.itemsize and header["magic"] in (b"n+1", b"n+2")
            if is_nifti and 1 <= header["dim"][0] <= 7 and header["datatype"] in _TYPES:
                return cls(path, header)
        raise ValueError("not a NIfTI file of numbers")

    @property
    def size(self) -> list[int]:
        """(x, y, …)"""
        return self.header["dim"][1 : self.header["dim"][0] + 1].tolist()

    @property
    def located(self) -> bool:
        return bool(self.header["sform_code"] > 0 or self.header["qform_code"] > 0)

    @property
    def affine(self) -> np.ndarray:
        """From (x, y, slice) to DICOM's patient axes in mm. If the file is not located, only the voxel's size."""
        header, pixdim = self.header, self.header["pixdim"].astype(float)
        affine = np.diag([*np.where(pixdim[1:4] == 0, 1, np.abs(pixdim[1:4])), 1])
        if header["sform_code"] > 0:
            affine[:3] = header["srow"]
        elif header["qform_code"] > 0:
            vector = header["quatern"].astype(float)
            rotation = Rotation.from_quat([*vector, np.sqrt(max(1 - vector @ vector, 0))]).as_matrix()
            affine[:3, :3] = rotation * affine.diagonal()[:3] * (1, 1, -1 if pixdim[0] < 0 else 1)
            affine[:3, 3] = header["qoffset"]
        affine[:3] *= _MM_PER_UNIT.get(header["xyzt_units"] & 7, 1.0)
        return _FLIP @ affine if self.located else affine

    def read(self) -> np.ndarray:
        """(…, y, x), scaled."""
        header = self.header
        kind = np.dtype(_TYPES[header["datatype"]])
        stored = kind if header.dtype["datatype"].isnative else kind.newbyteorder()
        # In memory the slices come first, as all our arrays have them, which spares a copy.
        further = self.size[2:]
        values = np.empty([*further, *self.size[1::-1]], stored)
        values = np.moveaxis(values, range(len(further)), range(len(further))[::-1])
        with _unpacked(self.path) as file:
            file.seek(max(int(header["vox_offset"]), header.dtype.itemsize + len(_EXTENSION_FLAG)))
            for plane in (values[at].reshape(-1).view(np.uint8) for at in np.ndindex(*further[::-1])):
                if file.readinto(plane.data) < len(plane):
                    raise EOFError("the file ends before its pixels do")
            file.seek(0, SEEK_END)  # gzip verifies its checksum only at the end
        values = values.astype(kind, copy=False)
        slope, intercept = float(header["scl_slope"]), float(header["scl_inter"])
        is_scaled = math.isfinite(slope) and slope != 0 and (slope, intercept) != (1, 0)
        return values * slope + np.nan_to_num(intercept) if is_scaled else values


def _unpacked(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def read_image(folder: Path, stem: str, geometry: Geometry) -> np.ndarray:
    """What `image_writer` wrote, also if another program saved it again with its axes reversed or in another order.

    A damaged file raises ValueError.
    """
    try:
        file = NiftiFile.open(folder / f"{stem}.nii.gz")
        values = np.atleast_3d(file.read().T)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{stem}.nii.gz is damaged") from error
    if geometry.located and file.located:
        values = _reoriented(values, np.linalg.solve(geometry.affine, file.affine), file.path)
    return np.ascontiguousarray(np.moveaxis(values, (0, 1), (-1, -2)))


def _reoriented(values: np.ndarray, to_ours: np.ndarray, path: Path) -> np.ndarray:
    """`to_ours` takes the indices of `values`, (x, y, slice, …), to those of our grid."""
    axes = np.abs(to_ours[:3, :3]).argmax(1)
    steps, last = np.sign(to_ours[range(3), axes]).astype(int), np.subtract(values.shape[:3], 1)
    corners = np.array([*np.ndindex(2, 2, 2)]) * last
    expected = np.where(steps > 0, corners[:, axes], (last - corners)[:, axes])
    is_ours = len({*axes}) == 3 and np.allclose(corners @ to_ours[:3, :3].T + to_ours[:3, 3], expected, atol=0.05)
    # Whether the other program turned a displacement's vectors too cannot be known.
    if not is_ours or (values.ndim == 5 and (expected != corners).any()):
        raise InputError(f"{path}: no longer lies on the result's grid: it was cropped, moved or resampled")
    return values.transpose(*axes, *range(3, values.ndim))[tuple(slice(None, None, step) for step in steps)]


@contextmanager
def image_writer() -> Iterator[WriteImages]:
    """Gives a function that writes `<stem>.nii.gz` for each image, in the background. The block's end waits for all."""
    started: list[Future[None]] = []

    def write(folder: Path, images: Mapping[str, np.ndarray], geometry: Geometry, synthetic: Collection[str]) -> None:
        for stem, image in images.items():
            description = "SYNTHETIC" * (stem in synthetic)
            started.append(pool.submit(_write, folder / f"{stem}.nii.gz", image, geometry, description))

    with ThreadPoolExecutor(_THREADS) as pool:
        yield write
    for each in started:
        each.result()


def _write(path: Path, array: np.ndarray, geometry: Geometry, description: str) -> None:
    values, affine = np.moveaxis(array, (-1, -2), (0, 1)), _FLIP @ geometry.affine
    spacing, handedness = np.linalg.norm(affine[:3, :3], axis=0), np.sign(np.linalg.det(affine))
    left, _, right = np.linalg.svd(affine[:3, :3] / spacing * (1, 1, handedness))
    header = np.zeros((), _NIFTI_1)
    fields = {
        "sizeof_hdr": _NIFTI_1.itemsize,
        "dim": [values.ndim, *values.shape, *[1] * (7 - values.ndim)],
        "datatype": next(code for code, name in _TYPES.items() if values.dtype == name),
        "bitpix": 8 * values.itemsize,
        "pixdim": [handedness, *spacing, 1, 1, 1, 1],
        "vox_offset": _NIFTI_1.itemsize + len(_EXTENSION_FLAG),
        "scl_slope": 1,
        "xyzt_units": _MILLIMETRES,
        "descrip": description,
        "qform_code": geometry.located,
        "sform_code": geometry.located,
        "quatern": Rotation.from_matrix(left @ right).as_quat(canonical=True)[:3],
        "qoffset": affine[:3, 3],
        "srow": affine[:3],
        "magic": "n+1",
    }
    for name, value in fields.items():
        header[name] = value
    # Run-length coding packs labels and blank parts, and quickly. Noisy floats would shrink too little for its time.
    planes = [values[..., *at[::-1]].T for at in np.ndindex(values.shape[:1:-1])]
    sample = b"".join(plane[::_SAMPLED].tobytes() for plane in planes)
    level = int(len(zlib.compress(sample, 1)) < _WORTH_PACKING * len(sample))
    packer = zlib.compressobj(level, wbits=_GZIP, strategy=zlib.Z_RLE)
    with path.open("wb") as file:
        file.write(packer.compress(header.tobytes() + _EXTENSION_FLAG))
        file.writelines(packer.compress(np.ascontiguousarray(plane).data) for plane in planes)
        file.write(packer.flush())
