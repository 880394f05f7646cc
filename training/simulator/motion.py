"""Where the scanner looks, and how the body moves between frames. Everything is in mm."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from t1moco.fields import compose, pixel_grid
from training.simulator.anatomy import Slices
from training.simulator.chance import Chance, magnitude, ramp
from training.simulator.shapes import contraction, direction, read_at, rotated


class View(NamedTuple):
    """The image's place on the anatomy."""

    width_mm: float
    centre_mm: Tensor
    angle: Tensor
    zoom: Tensor
    """Along x and y; negative flips."""

    def places_mm(self, size: int) -> Tensor:
        """(1, 2, size, size), from the middle of the image."""
        return (pixel_grid(size, size, self.angle.device)[None] - (size - 1) / 2) * (self.width_mm / size)

    def on_anatomy(self, places_mm: Tensor) -> Tensor:
        return rotated((places_mm - self.centre_mm) / self.zoom, self.angle)

    def in_image(self, anatomy_mm: Tensor) -> Tensor:
        return rotated(anatomy_mm, -self.angle) * self.zoom + self.centre_mm


def draw_view(chance: Chance, width_mm: float, off_centre_mm: float) -> View:
    child = chance.happens(0.08)
    zoom = torch.where(child, chance.uniform(0.58, 0.82), chance.uniform(0.82, 1.38)) * chance.log_uniform(
        0.92, 1.08, 2
    )
    flips = torch.where(chance.happens(0.5, 2), -1, 1)
    return View(
        width_mm, chance.uniform(-off_centre_mm, off_centre_mm, 2), chance.uniform(0, 2 * math.pi), zoom * flips
    )


def draw_motion(slices: Slices, view: View, chance: Chance, frames: int, size: int) -> Tensor:
    """(series, frame, 2, size, size): each frame shows at q what lies at q + motion(q) at rest."""
    places = view.places_mm(size)
    on_anatomy = view.on_anatomy(places)
    heart_mm, body_mm = read_at(
        torch.cat([torch.minimum(slices.epi_mm, slices.right_mm), slices.body_mm], 1), on_anatomy
    ).split(1, 1)
    from_heart = places - view.centre_mm

    # Still, a breath-hold that lets some frames go, or free breathing
    kind = chance.uniform(0, 1)
    moves = (kind > 0.13) & ((kind > 0.3) | chance.happens(0.3, frames))
    amplitude = torch.where(chance.happens(0.22), chance.log_uniform(0.4, 3), chance.uniform(3, 22))
    breath = torch.where(chance.happens(0.5), chance.uniform(-0.5, 0.5, frames), chance.uniform(0, 1, frames) ** 3)
    breath = (amplitude * breath * (1 + 1.2 * chance.happens(0.15, frames))).clamp(-25, 25)

    def each_frame(values: Tensor) -> Tensor:
        return values.unflatten(1, (frames, -1))

    # The chest wall is mostly still. It moves with the rest when the patient shifts, and against it when the slice
    # follows a navigator.
    organs = torch.maximum(ramp(body_mm, -8, -chance.uniform(25, 50)), ramp(heart_mm, chance.uniform(12, 30), 2))
    organs = organs * (1 + chance.uniform(0, 0.5) * chance.texture(3, size) * ramp(heart_mm, 0, 30))
    chest = chance.uniform(-0.6, 0.6) * chance.happens(0.4)
    follows = torch.where(chance.happens(0.25), 1, chest + (1 - chest) * organs)
    heading = direction(chance)[:, None] + each_frame(chance.normal(0.3, 2 * frames) * chance.uniform(0, 1))
    velocity = (breath[:, :, None] * heading) * follows[:, None]

    near_heart = ramp(heart_mm, 45, 5)[:, None]
    strain = each_frame(chance.normal(1, 4 * frames) * amplitude * chance.uniform(0, 0.004)).split(2, 2)
    velocity = velocity + near_heart * (strain[0] * from_heart[:, None, :1] + strain[1] * from_heart[:, None, 1:])
    unevenness = amplitude.clamp(max=8) * chance.uniform(0, 0.32)
    for cells, weight in ((view.width_mm / 75, 1), (view.width_mm / 42, 0.9), (view.width_mm / 20, 0.2)):
        spread = weight * unevenness * chance.uniform(0, 1)
        velocity = velocity + each_frame(spread * chance.texture(round(cells), size, 2 * frames))

    # Integrating a velocity keeps even a deep breath against a still wall from folding.
    pixel_mm = view.width_mm / size
    motion = (velocity * moves[:, :, None]).flatten(0, 1) / (4 * pixel_mm)
    for _ in range(2):
        motion = compose(motion, motion)
    beat = _beat(on_anatomy, from_heart, slices, chance, frames, size) * moves[:, :, None]
    return pixel_mm * compose(beat.flatten(0, 1) / pixel_mm, motion).unflatten(0, (chance.count, frames))


def _beat(on_anatomy: Tensor, from_heart: Tensor, slices: Slices, chance: Chance, frames: int, size: int) -> Tensor:
    """Frames caught in another phase: a little from a varying heart rate or level, a lot when mistriggered."""
    jitter = chance.normal(1, frames) * chance.uniform(-0.06, 0.07).clamp(min=0)
    mistriggered = chance.happens(0.3) * chance.happens(0.2, frames) * chance.uniform(-0.2, 0.45, frames)
    shrink = torch.exp((jitter + mistriggered) * (1 + 0.35 * chance.texture(6, size, frames)))
    stretch = contraction(magnitude(on_anatomy), slices.pool_radius_mm, shrink)
    return (stretch - 1)[:, :, None] * from_heart[:, None]
