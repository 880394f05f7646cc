"""Whether two maps are one examination's native and post-contrast maps, and which slices belong together."""

from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from t1moco.acquisition import Contrast
from t1moco.analysis.flags import Flag
from t1moco.analysis.measured import Map
from t1moco.errors import InputError
from t1moco.maps import T1

_LARGEST_TILT, _LARGEST_GAP_MM = 5.0, 4.0
_LEAST_SHORTENING = 1.3


@dataclass(frozen=True, eq=False)
class Partner:
    """The post-contrast slice in a native slice's plane, on its own grid."""

    index: int
    values: np.ndarray
    labels: np.ndarray | None
    pixel_mm: tuple[float, float]
    from_native: np.ndarray
    """2 × 3, from a native pixel's (x, y, 1) to this slice's (x, y)."""
    aligns_by_contours: bool


def check_pair(native: Map, post: Map) -> list[Flag]:
    """Refuses what cannot be a pair, and flags what cannot be confirmed."""
    doubts: dict[str, str] = {}
    first, second = native.provenance, post.provenance
    if not native.quantity == post.quantity == T1:
        raise InputError(f"ECV needs two maps of T1, not of {native.quantity.name} and {post.quantity.name}")
    if first.fingerprint == second.fingerprint:
        raise InputError("the native and the post-contrast map are the same scan")
    check_same_visit(native, post)
    if native.dicom and post.dicom:
        doubts |= _identity_doubts(native.dicom.header, post.dicom.header)
    else:
        doubts["no_identity"] = "A map did not come from DICOM, so nothing confirms that both are of one patient."
    if not (native.geometry.located and post.geometry.located):
        doubts["no_geometry"] = "A map has no position or orientation, so nothing confirms that both share a plane."
    if first.sequence and second.sequence and first.sequence != second.sequence:
        doubts["ecv_mismatch"] = "The maps come from different sequences, which biases ECV."
    elif first.t1_factor != second.t1_factor:
        doubts["ecv_mismatch"] = "The maps may have different T1 factors, which biases ECV."
    return [Flag(None, None, code, message) for code, message in doubts.items()]


def check_same_visit(first: Map, second: Map) -> None:
    """Refuses maps whose DICOM files name different patients or days."""
    if first.dicom and second.dicom:
        a, b = first.dicom.header, second.dicom.header
        if any(_differs(a, b, keyword) for keyword in ("PatientID", "PatientName", "PatientBirthDate")):
            raise InputError("the maps are of different patients")
        if _differs(a, b, "StudyDate") and not _is_same_study(a, b):
            raise InputError("the maps are of examinations on different days")


def _differs(a: Dataset, b: Dataset, keyword: str) -> bool:
    return bool(a.get(keyword) and b.get(keyword) and str(a[keyword].value) != str(b[keyword].value))


def _is_same_study(a: Dataset, b: Dataset) -> bool:
    return bool(a.get("StudyInstanceUID")) and a.StudyInstanceUID == b.get("StudyInstanceUID")


def _identity_doubts(native: Dataset, post: Dataset) -> dict[str, str]:
    if not _is_same_study(native, post):
        return {"ecv_other_study": "The maps are of different studies. Check that they are of one patient and visit."}
    if _differs(native, post, "FrameOfReferenceUID"):
        return {"ecv_other_space": "The patient was positioned anew between the maps, so their planes may differ."}
    return {}


def shares_plane(first: Map, second: Map) -> bool:
    """Whether two maps of one slice each can be paired."""
    try:
        onto_native_grid(first, second)
    except InputError:
        return False
    return first.geometry.located or abs((first.geometry.affine - second.geometry.affine)[2, 3]) <= _LARGEST_GAP_MM


def check_order(native_blood_t1: float, post_blood_t1: float) -> None:
    found = f"blood T1 is {native_blood_t1:.0f} ms in the first map and {post_blood_t1:.0f} ms in the second"
    if post_blood_t1 > _LEAST_SHORTENING * native_blood_t1:
        raise InputError(f"the maps are in the wrong order: {found}; give the native map first")
    if tuple(map(Contrast.of_blood, (native_blood_t1, post_blood_t1))) != (Contrast.NATIVE, Contrast.POST):
        raise InputError(f"these are not a native and a post-contrast map: {found}")


def onto_native_grid(native: Map, post: Map) -> dict[int, Partner]:
    """By native slice."""
    if native.geometry.located and post.geometry.located:
        indices = _by_position(native, post)
        to_post = {
            k: np.linalg.solve(post.geometry.plane(j).affine, native.geometry.plane(k).affine)
            for k, j in indices.items()
        }
    elif native.values.shape == post.values.shape and np.allclose(native.geometry.pixel_mm, post.geometry.pixel_mm):
        indices = {k: k for k in range(len(native.values))}
        to_post = dict.fromkeys(indices, np.eye(4))
    else:
        raise InputError("the maps have different grids, and no positions to match them by")
    return {
        k: Partner(
            j,
            post.values[j],
            None if post.labels is None else post.labels[j],
            post.geometry.pixel_mm,
            to_post[k][:2, [0, 1, 3]],
            post.provenance.aligns_by_contours,
        )
        for k, j in indices.items()
    }


def _by_position(native: Map, post: Map) -> dict[int, int]:
    ours, theirs = ([each.geometry.plane(k) for k in range(len(each.values))] for each in (native, post))
    tilts = np.degrees(np.arccos([[min(abs(a.normal @ b.normal), 1) for b in theirs] for a in ours]))
    if tilts.min() > _LARGEST_TILT:
        raise InputError(f"the maps lie in different planes, {tilts.min():.0f}° apart")
    middle = np.array([*native.values.shape[:0:-1], 0]) / 2
    gaps = np.abs([[(a.to_patient(middle) - b.affine[:3, 3]) @ b.normal for b in theirs] for a in ours])
    gaps[tilts > _LARGEST_TILT] = np.inf
    if gaps.min() > _LARGEST_GAP_MM:
        raise InputError(f"the maps lie in different planes, {gaps.min():.0f} mm apart")
    return {k: int(row.argmin()) for k, row in enumerate(gaps) if row.min() <= _LARGEST_GAP_MM}
