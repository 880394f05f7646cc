"""Varies the prepared anatomy: other shapes, phases and views of the heart."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from t1moco.fields import pixel_grid, sample
from training.simulator.anatomy import FAR_MM, PIXEL_MM, SIZE, Slices
from training.simulator.chance import Chance, magnitude, ramp

_THINNEST_MM = 2.8


def places_mm(device: torch.device) -> Tensor:
    """(1, 2, y, x): the anatomy's pixels, from the middle of the left ventricle."""
    return (pixel_grid(SIZE, SIZE, device)[None] - (SIZE - 1) / 2) * PIXEL_MM


def read_at(maps: Tensor, points_mm: Tensor, mode: str = "bilinear", outside: str = "border") -> Tensor:
    return sample(maps, points_mm / PIXEL_MM + (SIZE - 1) / 2, mode, outside)


def contraction(radius_mm: Tensor, pool_radius_mm: Tensor, shrink: Tensor) -> Tensor:
    """How many times further out each point lay before the pool shrank by a factor. The wall keeps its area."""
    before = torch.where(
        radius_mm * shrink < pool_radius_mm,
        radius_mm * shrink,
        (radius_mm**2 + pool_radius_mm**2 * (1 - shrink**-2)).clamp(min=0).sqrt(),
    )
    fading = torch.exp(-(((radius_mm - pool_radius_mm - 10).clamp(min=0) / 35) ** 2))
    return 1 + fading * (before / radius_mm.clamp(min=1e-3) - 1)


def reshape(slices: Slices, chance: Chance, long_axis: Tensor) -> Slices:
    """Takes and gives maps as (series, 1, y, x). Distances stay those of the original shape.

    Where `long_axis`, the ventricle is drawn out along its septum, and opens into an atrium.
    """
    anterior, inferior = slices.insertions_mm.nan_to_num(1).split(2, 1)
    along = torch.where(long_axis, functional.normalize(anterior - inferior + 1e-3, dim=1), direction(chance))
    along = along * torch.where(chance.happens(0.5), -1, 1)
    stretch = torch.where(long_axis, chance.uniform(1.45, 2.2), 1 + 0.35 * chance.uniform(0, 1) ** 3)
    systolic = chance.log_uniform(1.1, torch.where(long_axis, 1.5, 3.2))
    shrink = torch.where(chance.happens(0.3), systolic, chance.log_uniform(0.85, 1.15))
    pool_radius = slices.pool_radius_mm / shrink

    places = _drawn_out(places_mm(chance.device), along, stretch, pool_radius + 10, long_axis * chance.uniform(0, 0.4))
    places = _twisted(places, chance)
    places = places * contraction(magnitude(places), slices.pool_radius_mm, shrink)
    places = places + chance.uniform(0, 3) * chance.texture(7, SIZE, 2) + 0.5 * chance.texture(20, SIZE, 2)
    smooth = torch.cat([slices.image, slices.endo_mm, slices.epi_mm, slices.right_mm, slices.body_mm], 1)
    image, endo, epi, right, body = read_at(smooth, places).split(1, 1)
    insertions = torch.cat([_moved(point, places) for point in slices.insertions_mm.split(2, 1)], 1)
    moved = slices._replace(
        image=image,
        region=read_at(slices.region.float(), places, "nearest").long(),
        endo_mm=endo,
        epi_mm=epi,
        right_mm=right + FAR_MM * (long_axis & chance.happens(0.4)),
        body_mm=body,
        pool_radius_mm=pool_radius,
        insertions_mm=insertions,
        short_axis=~long_axis,
    )
    return _opened(_with_other_wall(moved, chance), chance, along, stretch)


def _drawn_out(places: Tensor, along: Tensor, stretch: Tensor, radius_mm: Tensor, taper: Tensor) -> Tensor:
    """Lengthens the ventricle and pushes its surroundings aside."""
    length = (places * along).sum(1, keepdim=True)
    across = places - length * along
    within = (length / (stretch * radius_mm)).clamp(-1, 1)
    near = torch.exp(-across.square().sum(1, keepdim=True) / 110**2)
    return places - near * within * ((stretch - 1) * radius_mm * along + taper * across)


def _twisted(places: Tensor, chance: Chance) -> Tensor:
    """Makes the septum wider or narrower, and turns the heart against the chest."""
    angle = torch.atan2(places[:, 1:], places[:, :1])
    turn = sum(chance.normal(0.1 / k) * torch.sin(k * angle + chance.uniform(0, 2 * math.pi)) for k in (1, 2))
    return rotated(places, turn + chance.normal(0.12) * ramp(magnitude(places), 30, 130))


def _moved(point_mm: Tensor, places: Tensor) -> Tensor:
    """Where a point shows once the anatomy is read at `places`."""
    nearest = (places - point_mm).square().sum(1).flatten(1).argmin(1)
    return places_mm(places.device)[0].flatten(1).T[nearest, :, None, None] + 0 * point_mm


def _with_other_wall(slices: Slices, chance: Chance) -> Slices:
    """Thin and thick walls, evenly or in places."""
    endo, epi = slices.endo_mm, slices.epi_mm
    evenly = torch.where(chance.happens(0.15), chance.uniform(0.3, 0.6), chance.uniform(-0.35, 0.35))
    thinning = (evenly + chance.uniform(0, 0.2) * chance.texture(9, SIZE)).clamp(-0.5, 0.7)
    uncovered = ramp(endo, -4, -2) * ramp(thinning, 0, 0.08) * (epi < -1)
    endo = endo - thinning * (endo - epi).clamp(0, 16)
    septal = torch.where(chance.happens(0.4), 1.5 * ramp(slices.right_mm, 35, 10), 1)
    hypertrophy = chance.happens(0.18) * septal * chance.uniform(1, 6) * (1 + 0.4 * chance.texture(7, SIZE))
    hypertrophy = hypertrophy.clamp(min=0)
    endo = endo + torch.minimum(hypertrophy, 0.45 * slices.pool_radius_mm)
    # Outlines on cine tend to run just inside the muscle's edge, which would leave a sliver of it unpainted.
    epi = epi - chance.uniform(0, 1.5) - 0.6 * hypertrophy
    image = torch.lerp(slices.image, torch.ones_like(endo), uncovered)
    return slices._replace(image=image, endo_mm=torch.maximum(endo, epi + _THINNEST_MM), epi_mm=epi)


def _opened(slices: Slices, chance: Chance, along: Tensor, stretch: Tensor) -> Slices:
    """Adds the outflow tract to some of the most basal slices, and the atria to long-axis views."""
    anterior, inferior = slices.insertions_mm.nan_to_num(1).split(2, 1)
    tract = functional.normalize(torch.lerp(anterior, inferior, chance.uniform(0.05, 0.5)), dim=1)
    short, radius = slices.short_axis, slices.pool_radius_mm
    heading = torch.where(short, tract, along)
    centre = heading * torch.where(short, radius + chance.uniform(5, 12), stretch * radius + chance.uniform(0, 14))
    half_length = torch.where(short, chance.uniform(16, 24), chance.uniform(25, 38))
    half_width = torch.where(short, chance.uniform(8, 15), (radius * chance.uniform(0.7, 1.1)).clamp(min=12))

    def oval(middle: Tensor) -> Tensor:
        offset = places_mm(chance.device) - middle
        length = (offset * heading).sum(1, keepdim=True)
        squeezed = offset + length * heading * (half_width / half_length - 1)
        return magnitude(squeezed) - half_width + chance.texture(14, SIZE)

    opens = ~short | ((slices.height < 0.1) & chance.happens(0.5))
    outlet = oval(centre) + FAR_MM * ~opens
    beside = functional.normalize(anterior + inferior, dim=1) * (2 * half_width + 3)
    right = torch.minimum(slices.right_mm, oval(centre + beside) + FAR_MM * (short | chance.happens(0.4)))
    image = torch.lerp(slices.image, torch.ones_like(outlet), ramp(outlet, 2, 0))
    return slices._replace(image=image, outlet_mm=outlet, right_mm=torch.maximum(right, 3 - outlet))


def rotated(points: Tensor, angle: Tensor) -> Tensor:
    x, y = points.split(1, 1)
    return torch.cat([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()], 1)


def direction(chance: Chance) -> Tensor:
    """(series, 2, 1, 1)"""
    angle = chance.uniform(0, 2 * math.pi)
    return torch.cat([angle.cos(), angle.sin()], 1)
