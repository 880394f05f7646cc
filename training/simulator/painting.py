"""Turns cine anatomy into tissues: the heart, over its surroundings."""

import torch
from torch import Tensor

from training.simulator.anatomy import SIZE, Slices
from training.simulator.chance import Chance, inside, magnitude, ramp
from training.simulator.disease import Lesion
from training.simulator.shapes import direction, places_mm, read_at
from training.simulator.surroundings import paint_surroundings, with_decoy, with_pericardium
from training.simulator.tissues import Relaxation, Tissues, layer


def paint(slices: Slices, t1: Relaxation, lesion: Lesion, chance: Chance) -> Tissues:
    wall_level, fat_level = chance.uniform(0.42, 0.98), chance.log_uniform(0.85, 5)
    tissues = with_decoy(paint_surroundings(slices, t1, chance, wall_level, fat_level), slices, t1, chance, fat_level)

    right_pool = slices.right_mm + chance.uniform(-1, 2)
    right_wall = torch.minimum(right_pool - chance.uniform(0.3, 3.5), slices.outlet_mm - chance.uniform(1, 2.5))
    # A smooth union, so that fat and fluid bridge the grooves between the ventricles.
    outline = -2 * torch.logaddexp(-slices.epi_mm / 2, -right_wall / 2)
    tissues = with_pericardium(tissues, outline, t1, chance, fat_level)
    heart = _heart(slices, right_pool, t1, lesion, chance, wall_level, fat_level)
    return _through_slice(
        tissues.covered(inside(torch.minimum(slices.epi_mm, right_wall)), heart), slices.height, chance
    )


def _heart(
    slices: Slices,
    right_pool: Tensor,
    t1: Relaxation,
    lesion: Lesion,
    chance: Chance,
    wall_level: Tensor,
    fat_level: Tensor,
) -> Tissues:
    grain = chance.texture(90, SIZE)
    blood_share = _blood_share(slices, right_pool, grain, chance)
    blood = blood_share * slices.image.clamp(0.7, 1.3) ** chance.uniform(0, 0.7)
    blood = blood * (1 + chance.uniform(-0.08, 0.14).clamp(min=0) * chance.texture(50, SIZE))  # flow

    # A network that expected an even wall would move frames until regional disease was gone.
    regional = chance.uniform(-0.04, 0.17).clamp(min=0.015) * chance.texture(11, SIZE) + 0.02 * chance.texture(30, SIZE)
    fatty = chance.happens(0.2) * chance.uniform(0, 0.2) * ramp(chance.texture(14, SIZE) + slices.epi_mm / 4, -0.8, 1.2)
    texture = (slices.image / slices.wall_level).clamp(0.6, 1.5) ** chance.uniform(0, 0.35)
    texture = (
        texture * (1 + chance.uniform(0, 0.06) * grain) * (chance.uniform(0, 0.2) * chance.texture(11, SIZE)).exp()
    )
    muscle = wall_level * texture * (1 + (lesion.brightness - 1) * lesion.share) * (1 - blood_share)
    wall_t1 = torch.lerp(t1.wall * regional.exp(), lesion.t1_ms, lesion.share)
    return layer(muscle * (1 - fatty), wall_t1, blood, fat_level * fatty * muscle)


def _blood_share(slices: Slices, right_pool: Tensor, grain: Tensor, chance: Chance) -> Tensor:
    """The pools, less the papillary muscles that the cine shows and some added trabeculae."""
    pools = inside(slices.endo_mm) + inside(right_pool) * inside(1 - slices.epi_mm) * (slices.epi_mm > 0)
    brightness = (slices.image - slices.wall_level) / (1 - slices.wall_level).clamp(min=0.2)
    papillary = 1 - ramp(brightness, chance.uniform(-0.3, 0.2), chance.uniform(0.5, 1.1))
    papillary = papillary * chance.uniform(0.3, 1.4).clamp(max=1)
    # Most of all on the free wall, where they may blur into a layer that is part muscle and part blood
    reach = chance.log_uniform(1.5, 6) * (0.4 + 0.8 * ramp(slices.right_mm, 10, 40))
    within = torch.minimum(slices.endo_mm / reach, right_pool / 3)
    trabeculae = ramp(chance.uniform(0.2, 1.2) * (grain + 0.7 * chance.texture(40, SIZE)) + within, -0.8, 1.2)
    share = pools.clamp(max=1) * (1 - papillary) * (1 - chance.uniform(-0.5, 1).clamp(min=0) * trabeculae)
    return torch.maximum(share, inside(slices.outlet_mm))


def _through_slice(tissues: Tissues, height: Tensor, chance: Chance) -> Tissues:
    """Borders cross a thick slice at a slant, above all near the apex, so that tissues overlap for a way."""
    places, amounts = places_mm(chance.device), torch.cat(tissues, 1)
    outward = places / magnitude(places)
    slant = (3.5 + 3 * height) * chance.uniform(0, 1) ** 2 * (outward + 0.6 * chance.texture(6, SIZE, 2))
    mixed = Tissues(*((amounts + read_at(amounts, places + slant) + read_at(amounts, places - slant)) / 3).split(1, 1))
    # Chemical shift displaces fat along the readout and across the slice, where it may lie over the wall.
    shifted = places + chance.uniform(0, 2.2) * direction(chance)
    reach = outward * chance.happens(0.5) * chance.uniform(2, 8) * (1 + 0.5 * chance.texture(6, SIZE))
    overlying = (read_at(mixed.fat, shifted + reach) + read_at(mixed.fat, shifted + reach / 2)) / 2
    return mixed._replace(fat=torch.lerp(read_at(mixed.fat, shifted), overlying, chance.uniform(0, 0.4)))
