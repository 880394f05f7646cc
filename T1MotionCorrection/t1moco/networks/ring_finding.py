"""Outlines the left ventricle with RingN, or finds that there is none."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn

from t1moco.analysis.clues import Sighting
from t1moco.analysis.enhancement import endocardium_within
from t1moco.maps import MYOCARDIUM, POOL
from t1moco.networks.grid import to_grid
from t1moco.networks.ringn import RAYS, Fan, Reading, RingN, directions
from t1moco.networks.segmenting import likelihoods

_CANDIDATES, _FAINTEST_CANDIDATE = 2, 0.01
_LEAST_CONFIDENCE = 0.98
_BLOOD_T1_MS, _NATIVE_BLOOD_T1_MS = (150.0, 2800.0), (1250.0, 2300.0)
_NARROWEST_POOL_MM, _USUAL_WALL_MM = 8.0, 9.0
_PASSES = 3
_STEP_MM = 0.4
_THINNEST_MM = 2.5
_STIFFNESS, _SURE_SD_MM = 0.5, 1.8
_SURE_OF_OUTFLOW = 0.8
_SHARP_SD_MM, _WIDENING, _WIDEST_MM = 0.9, 1.5, 1.5
_SEPTUM_SPANS, _NEAR = (35, 165), 30
_SECTORS = 8
_ANGLES = np.arange(RAYS) * 360 / RAYS


@dataclass(frozen=True, eq=False)
class FoundRing:
    centre_mm: np.ndarray
    """x and y from the image's corner."""
    radii_mm: np.ndarray
    """(2, ray): of the endocardium and the epicardium. They meet at the outflow tract alone."""
    sighting: Sighting

    def labels(self, shape: tuple[int, ...], pixel_mm: tuple[float, float]) -> np.ndarray:
        """(y, x)"""
        x, y = ((np.arange(n) + 0.5) * mm - at for n, mm, at in zip(shape[::-1], pixel_mm, self.centre_mm, strict=True))
        columns, rows = (np.abs(along) < self.radii_mm.max() for along in (x, y))
        x, y = x[columns], y[rows, None]
        angles, radii = np.degrees(np.arctan2(y, x)), np.hypot(x, y)
        pool, ventricle = (radii < np.interp(angles, _ANGLES, each, period=360) for each in self.radii_mm)
        labels = np.zeros(shape, np.uint8)
        labels[np.ix_(rows, columns)] = np.where(pool, POOL, MYOCARDIUM * ventricle)
        return labels


def find_ring(
    ringn: RingN, segn: nn.Module, frames: Tensor, times_ms: Tensor, t1: Tensor, pixel_mm: tuple[float, float]
) -> FoundRing | None:
    """From aligned frames (frame, y, x) and their map. None unless the network is sure of a ventricle in short axis."""
    frames = frames.abs() / frames.abs().mean().clamp(min=1e-30)
    draft = likelihoods(segn, to_grid(frames, pixel_mm), times_ms)[1:]

    t1_ms, size_mm = t1.cpu().numpy(), np.multiply(pixel_mm, t1.shape[::-1])
    places = chain(
        zip(_drafted(draft.sum(0).cpu().numpy(), size_mm), repeat(draft)),
        zip(_pools(t1_ms, pixel_mm), repeat(0 * draft)),
    )
    for (centre_mm, radius_mm), hint in places:
        evidence = partial(
            Fan.evidence, frames=frames[None], times_ms=times_ms[None], pixel_mm=pixel_mm, draft=hint[None]
        )
        fan = Fan(frames.new_tensor(centre_mm)[None], frames.new_tensor([radius_mm]))
        reading = ringn(evidence(fan))
        for _ in range(_PASSES - 1):
            fan = _centred(fan, reading)
            reading = _with_mirror_image(ringn, evidence(fan))
        ring = _ring(fan, reading, t1_ms, pixel_mm)
        if _is_ventricle(ring, reading, t1_ms, pixel_mm):
            return ring
    return None


def _drafted(likely: np.ndarray, size_mm: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """The centres and radii of where SegN sees something of a ventricle, the likeliest first."""
    step_mm = size_mm / likely.shape[::-1]
    parts, _ = ndimage.label(likely > max(_FAINTEST_CANDIDATE, 0.4 * likely.max()))
    weights = np.bincount(parts.ravel(), likely.ravel() ** 4.0)[1:]
    for part in np.argsort(-weights)[:_CANDIDATES] + 1:
        centre = (np.array(ndimage.center_of_mass(likely, parts, part))[::-1] + 0.5) * step_mm
        yield centre, np.sqrt((parts == part).sum() * step_mm.prod() / np.pi)


def _pools(t1: np.ndarray, pixel_mm: tuple[float, float]) -> Iterator[tuple[np.ndarray, float]]:
    """The same for the widest pools of native blood. SegN can miss a wall that iron has given the T1 of fat."""
    smooth = ndimage.median_filter(np.nan_to_num(t1), 3)
    pools, _ = ndimage.label(blood := (smooth > _NATIVE_BLOOD_T1_MS[0]) & (smooth < _NATIVE_BLOOD_T1_MS[1]))
    depth_mm = ndimage.distance_transform_edt(blood, pixel_mm[::-1])
    for _ in range(_CANDIDATES):
        deepest = np.unravel_index(depth_mm.argmax(), t1.shape)
        if depth_mm[deepest] >= _NARROWEST_POOL_MM:
            pool = pools == pools[deepest]
            centre = (np.array(ndimage.center_of_mass(pool))[::-1] + 0.5) * pixel_mm
            yield centre, np.sqrt(pool.sum() * np.prod(pixel_mm) / np.pi) + _USUAL_WALL_MM
            depth_mm[pool] = 0


def _centred(fan: Fan, reading: Reading) -> Fan:
    """About the cavity's centroid."""
    radii, sd = (each[0].cpu().numpy() for each in reading.radii_mm(fan))
    endo, epi = fan.size_mm.new_tensor(_smoothed(radii, sd))
    centroid = 2 / 3 * directions(endo.device) @ endo**3 / endo.square().sum()
    return Fan(fan.centre_mm + centroid, epi.square().mean().sqrt()[None])


def _with_mirror_image(ringn: RingN, evidence: Tensor) -> Reading:
    """The mean of both readings, which a mirrored scan shares."""
    mirror = -torch.arange(RAYS, device=evidence.device)
    both = ringn(torch.cat([evidence, evidence[:, :, mirror]]))
    return Reading(
        (both.borders[:1] + both.borders[1:, :, mirror]) / 2,
        (both.insertions[:1] + both.insertions[1:, :, mirror]) / 2,
        (both.outflow[:1] + both.outflow[1:, mirror]) / 2,
        both.level.mean(0, keepdim=True),
        both.ventricle.mean(0, keepdim=True),
    )


def _is_ventricle(ring: FoundRing, reading: Reading, t1: np.ndarray, pixel_mm: tuple[float, float]) -> bool:
    """The network is sure, and the cavity holds something that could be blood."""
    cavity = t1[ring.labels(t1.shape, pixel_mm) == POOL]
    like_blood = ((cavity > _BLOOD_T1_MS[0]) & (cavity < _BLOOD_T1_MS[1])).sum() > cavity.size / 3
    return bool(like_blood and reading.ventricle.sigmoid() >= _LEAST_CONFIDENCE)


def _ring(fan: Fan, reading: Reading, t1: np.ndarray, pixel_mm: tuple[float, float]) -> FoundRing:
    radii, sd = (each[0].cpu().numpy() for each in reading.radii_mm(fan))
    centre_mm, steps_mm = fan.centre_mm[0].cpu().numpy(), np.arange(0, radii[0].max() + 3, _STEP_MM)
    rays_mm = centre_mm[:, None, None] + directions(torch.device("cpu")).numpy()[..., None] * steps_mm
    along_rays = ndimage.map_coordinates(
        t1, (rays_mm / np.reshape(pixel_mm, (2, 1, 1)) - 0.5)[::-1], order=1, cval=np.nan
    )
    radii = _widened(radii, sd)
    radii[0] = endocardium_within(along_rays, steps_mm, radii[0])
    endo, epi = _smoothed(radii, sd)
    lacking = np.maximum(_THINNEST_MM - (epi - endo), 0) / 2
    is_open = reading.outflow[0].sigmoid().cpu().numpy() > _SURE_OF_OUTFLOW
    borders = np.where(is_open, endo, [endo - lacking, epi + lacking])
    anterior, inferior, there, in_order = _rounded(_insertions(reading.insertions[0].softmax(1).cpu().numpy()))
    levels, unsure = reading.level[0].softmax(0).tolist(), (sd.max(0) * ~is_open).reshape(_SECTORS, -1).mean(1)
    sighting = Sighting(anterior, inferior, there, in_order, _rounded(levels), _rounded(unsure))
    return FoundRing(centre_mm, borders, sighting)


def _widened(radii_mm: np.ndarray, sd_mm: np.ndarray) -> np.ndarray:
    """Where a border is unsure, as beside a scar that looks like blood, the wall takes in the doubtful rim."""
    inwards, outwards = (_WIDENING * (sd_mm - _SHARP_SD_MM)).clip(0, _WIDEST_MM)
    return np.array([radii_mm[0] - np.minimum(inwards, radii_mm[0] / 4), radii_mm[1] + outwards])


def _smoothed(radii_mm: np.ndarray, sd_mm: np.ndarray) -> np.ndarray:
    """Both borders (2, ray) as stiff closed curves, which keep to the sure rays and bridge the others."""
    weights, same = np.maximum(sd_mm.astype(float) / _SURE_SD_MM, 1) ** -4, np.eye(RAYS)
    bending = np.roll(same, 1, 0) - 2 * same + np.roll(same, -1, 0)
    systems = weights[..., None] * same + _STIFFNESS * bending @ bending
    return np.linalg.solve(systems, (weights * radii_mm)[..., None])[..., 0]


def _insertions(chances: np.ndarray) -> tuple[float, float, float, float]:
    """The likeliest pair of angles that can bound a septum, and the chances of its place and its order."""
    turns = (_ANGLES - _ANGLES[:, None] + 180) % 360 - 180
    apart = np.abs(turns)
    joint = np.outer(*chances.astype(float)) * ((apart >= _SEPTUM_SPANS[0]) & (apart <= _SEPTUM_SPANS[1])) + 1e-30
    first, second = np.unravel_index(ndimage.gaussian_filter(joint, 1.5, mode="wrap").argmax(), joint.shape)
    near = joint * np.outer(apart[first] <= _NEAR, apart[second] <= _NEAR)
    anterior = _ANGLES[first] + np.average(turns[first], weights=near.sum(1))
    inferior = _ANGLES[second] + np.average(turns[second], weights=near.sum(0))
    middles = _ANGLES[:, None] + turns / 2
    there = joint * (np.cos(np.radians(middles - middles[first, second])) >= np.cos(np.radians(_NEAR)))
    in_order = there[turns * turns[first, second] > 0].sum() / there.sum()
    return float(anterior % 360), float(inferior % 360), there.sum() / joint.sum(), in_order


def _rounded(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(round(float(value), 3) for value in values)
