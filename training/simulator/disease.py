"""Where the wall is diseased, and what that does to it."""

from typing import NamedTuple

import torch
from torch import Tensor

from training.simulator.anatomy import SIZE, Slices
from training.simulator.chance import Chance, inside, magnitude, ramp
from training.simulator.shapes import direction, places_mm
from training.simulator.tissues import Relaxation


class Lesion(NamedTuple):
    share: Tensor
    """(series, 1, y, x): of the muscle there."""
    t1_ms: Tensor
    brightness: Tensor
    """Its signal at equilibrium over that of healthy muscle."""
    transmural: Tensor
    """Whether it is an infarct through the whole wall."""


def draw_lesion(slices: Slices, t1: Relaxation, chance: Chance) -> Lesion:
    """An infarct, subendocardial amyloid, a stripe or patches of fibrosis, or a disease of the whole wall."""
    places, patches = places_mm(chance.device), chance.texture(45, SIZE)
    facing = (places * direction(chance)).sum(1, keepdim=True) / magnitude(places)
    ragged = chance.uniform(0, 0.08) * patches
    sector = ramp(facing + ragged - chance.uniform(0.1, 0.9), 0, chance.uniform(0.02, 0.15))
    depth = slices.endo_mm / (slices.endo_mm - slices.epi_mm).clamp(min=1) + ragged
    fading = chance.uniform(0.04, 0.2)
    inner = ramp(depth - chance.uniform(0.25, 0.75), fading, -fading)

    kind = chance.uniform(0, 1) / torch.where(t1.enhanced, 0.75, 0.55)
    shapes = (
        (0.33, sector),
        (0.48, sector * inner),
        (0.64, torch.where(t1.enhanced | chance.happens(0.3), inner, 1)),
        (0.69, sector * ramp((depth - chance.uniform(0.4, 0.9)).abs(), 0.3, 0.1)),
        (0.77, ramp(patches, 0.9, 1.7)),
        (1.0, torch.ones_like(sector)),
    )
    share = torch.zeros_like(sector)
    for below, shape in reversed(shapes):
        share = torch.where(kind < below, shape, share)
    spares_papillary_muscles = chance.happens(0.5)
    share = share * inside(slices.epi_mm) * (1 - spares_papillary_muscles * inside(slices.endo_mm))

    # Iron, fat and haemorrhage shorten native T1. After contrast, an obstructed core keeps a long one.
    short = ~t1.enhanced & (chance.uniform(0, 1) < torch.where(kind > 0.48, 0.55, 0.15))
    native = t1.wall * torch.where(short, chance.uniform(0.27, 0.85), chance.uniform(1.1, 1.5))
    enhanced = torch.where(
        chance.happens(0.08), t1.wall * chance.uniform(1.1, 1.8), t1.blood * chance.log_uniform(0.62, 1.25)
    )
    brightness = torch.where(short, chance.uniform(0.5, 1.2), chance.uniform(0.9, 1.3))
    strength = chance.uniform(0.5, 2).clamp(max=1)
    return Lesion(share * strength, torch.where(t1.enhanced, enhanced, native), brightness, kind < shapes[0][0])
