"""Automatic contours and landmarks, from a slice's frames or from a T1 map that came without them."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from t1moco.analysis.clues import Sighting
from t1moco.analysis.measured import Map, checksums
from t1moco.networks.inputs import frames_of_map
from t1moco.networks.ring_finding import find_ring
from t1moco.networks.segmenting import segment
from t1moco.networks.store import Networks
from t1moco.threads import side_by_side

_MOLLI_TIMES_MS = (120.0, 200.0, 1120.0, 1200.0, 2120.0, 2200.0, 3120.0, 4120.0)
_FEWEST_TIMES = 4  # the networks are shown a fit of three parameters
_Map = TypeVar("_Map", bound=Map)


def outline_frames(
    frames: Tensor, times_ms: Tensor, t1: Tensor, pixel_mm: tuple[float, float], networks: Networks
) -> tuple[np.ndarray, Sighting | None]:
    """Labels (y, x) for aligned frames and their map. A site that has tuned SegN, and not RingN, gets SegN's."""
    if len(times_ms.unique()) < _FEWEST_TIMES:
        return outline_map(t1, pixel_mm, networks)
    ringn, segn = (networks.get(name, frames.device) for name in ("ringn", "segn"))
    ring = find_ring(ringn, segn, frames, times_ms, t1, pixel_mm)
    if networks.is_own("segn") and not networks.is_own("ringn"):
        labels = segment(segn, frames, times_ms, pixel_mm).numpy()
    else:
        labels = ring.labels(frames.shape[1:], pixel_mm) if ring else np.zeros(frames.shape[1:], np.uint8)
    return labels, ring.sighting if ring else None


@torch.no_grad()
def outline_map(t1: Tensor, pixel_mm: tuple[float, float], networks: Networks) -> tuple[np.ndarray, Sighting | None]:
    """The same from a T1 map (y, x), by way of the ideal frames that it would give."""
    times_ms = t1.new_tensor(_MOLLI_TIMES_MS)
    return outline_frames(frames_of_map(t1[None, None], times_ms[None])[0], times_ms, t1, pixel_mm, networks)


def outline(finished: _Map) -> _Map:
    """The same T1 map with automatic `labels`."""
    networks, pixel_mm = Networks(), finished.geometry.pixel_mm
    maps = torch.tensor(finished.values, dtype=torch.float32)
    with side_by_side(len(maps), maps.device) as mapped:
        found = list(mapped(lambda t1: outline_map(t1, pixel_mm, networks), maps))
    labels = np.stack([labels for labels, _ in found])
    versions = {**finished.provenance.versions, **networks.versions}
    made = replace(finished.provenance, automatic_contours=checksums(labels), versions=versions)
    return replace(finished, labels=labels, provenance=made).sighted(seen for _, seen in found)
