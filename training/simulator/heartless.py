"""Scenes with no heart at all."""

import torch
from torch import Tensor

from training.simulator.anatomy import BRIGHT, DARK, FAR_MM, SIZE, SOFT, Slices
from training.simulator.chance import Chance, inside, magnitude
from training.simulator.shapes import places_mm


def remove_hearts(slices: Slices, chance: Chance, heartless: Tensor) -> Slices:
    """Some series become an abdomen mirrored about its lower edge, a mosaic of blobs, or a phantom."""
    abdomen, phantom = chance.happens(0.4), chance.happens(0.7)
    rows = torch.arange(SIZE, device=chance.device)
    below_heart = 170 + (rows % 140 - 70).abs()

    strongest = chance.texture(9, SIZE, 6).max(1, keepdim=True).indices
    blobs = 3 * strongest + torch.where(strongest < 1, DARK, torch.where(strongest < 4, SOFT, BRIGHT))
    tubes, plastic = _phantom(chance)
    drawn = torch.where(phantom, tubes, blobs)
    lit = (drawn % 3) * chance.uniform(0.2, 0.5) * (1 - phantom * plastic)
    image = torch.where(abdomen, slices.image[:, :, below_heart], lit)
    region = torch.where(abdomen, slices.region[:, :, below_heart], drawn)
    far = FAR_MM * heartless
    return slices._replace(
        image=torch.where(heartless, image, slices.image),
        region=torch.where(heartless, region, slices.region),
        endo_mm=slices.endo_mm + far,
        epi_mm=slices.epi_mm + far,
        right_mm=slices.right_mm + far,
        outlet_mm=slices.outlet_mm + far,
        short_axis=slices.short_axis & ~heartless,
    )


def _phantom(chance: Chance) -> tuple[Tensor, Tensor]:
    """The regions of round tubes, in air or in a round or square bath, and the share of their plastic walls."""
    places, pitch = places_mm(chance.device), chance.log_uniform(22, 95)
    x, y = (places / pitch + 20.5 + 0.5 * chance.happens(0.3, 2)).split(1, 1)
    x = x + 0.5 * chance.happens(0.4) * (y.floor() % 2)
    rim = pitch * (torch.hypot(x % 1 - 0.5, y % 1 - 0.5) - chance.uniform(0.2, 0.49))
    tube = (x.floor() * 9 + y.floor()).long() % 83 + 1
    reach = torch.where(chance.happens(0.6), magnitude(places), places.abs().amax(1, keepdim=True))
    within = reach < pitch * chance.log_uniform(0.5, 3.5)
    regions = torch.where(rim < 0, 3 * tube + SOFT, torch.where(chance.happens(0.65), SOFT, DARK))
    return regions * within, inside(rim.abs() - chance.uniform(-0.7, 2.5))
