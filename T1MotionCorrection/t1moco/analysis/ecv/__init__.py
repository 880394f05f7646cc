"""The extracellular volume fraction: ECV = (1 − haematocrit) · ΔR1(tissue) / ΔR1(blood), with R1 = 1 / T1."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from t1moco.analysis.choices import Choices
from t1moco.analysis.ecv.alignment import align
from t1moco.analysis.ecv.haematocrit import Synthetic, haematocrit_of
from t1moco.analysis.ecv.pairing import Partner, check_order, check_pair, onto_native_grid
from t1moco.analysis.facts import facts
from t1moco.analysis.flags import Flag
from t1moco.analysis.measured import EcvInputs, Map
from t1moco.analysis.measurements import BLOOD, statistics
from t1moco.analysis.polar import Ring
from t1moco.analysis.regions import blood_pool
from t1moco.errors import InputError
from t1moco.maps import ECV, PARTITION

__all__ = ["Synthetic", "ecv"]

_FEWEST_BLOOD_PIXELS = 10
_LARGEST_PARTITION = 1.75  # an ECV of 100% at a usual haematocrit
_INHERITED_FACTS = ("Map", "Sequence", "Motion correction", "Left out", "Software and weights")
_Map = TypeVar("_Map", bound=Map)


def ecv(native: _Map, post: Map, haematocrit: float | Synthetic | None, choices: Choices | None = None) -> _Map:
    """ECV in percent, on the native map's grid and within its contours. The haematocrit is 0.42 or 42.

    With no haematocrit, it is the partition coefficient. By default, uses the native map's choices, except its
    reference range, colour window and outside contours.
    """
    flags = check_pair(native, post)
    layout = native.measurements.layout
    if native.labels is None or not layout.landmarks:
        raise InputError("the native map has no contours of a left ventricle, and ECV needs its blood pool")

    post_t1, partners = np.full_like(native.values, np.nan), onto_native_grid(native, post)
    with ThreadPoolExecutor(2) as pool:  # scipy's filters run beside the other slice's Python
        aligned = {k: pool.submit(_aligned, native, k, partners[k]) for k in layout.landmarks if k in partners}
    for k in range(len(post_t1)):
        if k not in partners:
            flags.append(Flag(k, None, "no_partner", "No post-contrast slice lies in this plane, so it has no ECV."))
        elif k in aligned:
            post_t1[k], doubt = aligned[k].result()
            flags += [Flag(k, None, "ecv_alignment", doubt)] if doubt else []
            flags += _inherited("Post-contrast", post, partners[k].index, k)
    flags += [flag for k in range(len(post_t1)) for flag in _inherited("Native", native, k, k)]

    blood = _blood_t1(native, post, partners, post_t1)
    for native_blood, post_blood in blood.values():
        check_order(native_blood, post_blood)
    fraction, remarks = haematocrit_of(haematocrit, native, float(np.mean([pair[0] for pair in blood.values()])))
    for k in sorted(partners.keys() - blood.keys()):
        flags.append(Flag(k, None, "no_blood", "This slice shows too little of the blood pool, so it has no ECV."))

    synthetic = native.provenance.synthetic or post.provenance.synthetic
    estimated, all_flags = isinstance(haematocrit, Synthetic), tuple(dict.fromkeys([*remarks, *flags]))
    return replace(
        native,
        quantity=PARTITION if fraction is None else ECV,
        values=_map(native.values, post_t1, blood, fraction),
        provenance=replace(native.provenance, sequence=None, t1_factor=None, synthetic=synthetic),
        choices=choices or replace(native.choices, reference_range=None, window=None, outside_labels=None),
        anonymous=native.anonymous or post.anonymous,
        correction=None,
        ecv=EcvInputs(native.values, post_t1, blood, fraction, estimated, all_flags, _facts(native, post)),
    )


def ecv_of(native: Any, post: Any, blood: tuple[float, float], haematocrit: float | None) -> Any:
    """In percent, from T1 values or arrays in ms. With no haematocrit, the partition coefficient."""
    partition = (1 / post - 1 / native) / (1 / blood[1] - 1 / blood[0])
    return partition if haematocrit is None else 100 * (1 - haematocrit) * partition


def _aligned(native: Map, k: int, partner: Partner) -> tuple[np.ndarray, str | None]:
    """The partner's T1 on the native grid, and any doubt about that."""
    assert native.labels is not None
    ring = Ring.find(native.labels[k], native.geometry.pixel_mm)
    assert ring is not None
    alignment = align(native.values[k], ring, partner)
    return alignment.resampled(partner.values), alignment.doubt(ring, partner.labels)


def _inherited(title: str, measured: Map, own_slice: int, k: int) -> list[Flag]:
    return [
        Flag(None if flag.slice is None else k, None, flag.code, f"{title} map. {replace(flag, slice=None)}")
        for flag in measured.flags
        if flag.doubts_pixels and flag.slice in (None, own_slice)
    ]


def _blood_t1(
    native: Map, post: Map, partners: dict[int, Partner], aligned: np.ndarray
) -> dict[int, tuple[float, float]]:
    """Each slice's own, as the contrast agent washes out from one breath-hold to the next.

    Each is from its own map's pool, as in that map's report: the alignment is made to suit the wall.
    """
    assert native.labels is not None
    blood = {}
    for k, partner in partners.items():
        before = statistics(native.values[k], native.measurements.layout.masks[BLOOD][k])
        after = statistics(partner.values, post.measurements.layout.masks[BLOOD][partner.index])
        if after.pixels < _FEWEST_BLOOD_PIXELS:
            after = statistics(aligned[k], blood_pool(aligned[k], native.labels[k], native.geometry.pixel_mm))
        if min(before.pixels, after.pixels) >= _FEWEST_BLOOD_PIXELS:
            blood[k] = before.mean, after.mean
    if not blood:
        raise InputError(f"no slice shows {_FEWEST_BLOOD_PIXELS} pixels of blood pool in both maps")
    return blood


def _map(
    native: np.ndarray, post: np.ndarray, blood: dict[int, tuple[float, float]], haematocrit: float | None
) -> np.ndarray:
    values = np.full_like(native, np.nan)
    for k, own in blood.items():
        values[k] = ecv_of(native[k], post[k], own, haematocrit)
    return np.where((values > 0) & (values <= (_LARGEST_PARTITION if haematocrit is None else 100)), values, np.nan)


def _facts(native: Map, post: Map) -> dict[str, str]:
    def made(measured: Map) -> str:
        kept = [
            f"{heading.lower()}: {fact}" for heading, fact in facts(measured).items() if heading in _INHERITED_FACTS
        ]
        return "; ".join([f"series: {measured.name}", *kept])

    factors = f"native {facts(native)['T1 factor']}; post-contrast {facts(post)['T1 factor']}"
    return {"T1 factor": factors, "Native": made(native), "Post-contrast": made(post)}
