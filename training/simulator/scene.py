from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from t1moco.networks.grid import PIXEL_MM
from t1moco.smoothing import interpolate
from training.batch import Batch
from training.simulator.anatomy import Slices
from training.simulator.chance import Chance, inside, magnitude, ramp
from training.simulator.disease import Lesion, draw_lesion
from training.simulator.heartless import remove_hearts
from training.simulator.motion import View, draw_motion, draw_view
from training.simulator.painting import paint
from training.simulator.protocols import Protocol, draw_protocol
from training.simulator.scanner import Receiver, draw_receiver, excite
from training.simulator.shapes import read_at, reshape
from training.simulator.tissues import Relaxation, Tissues, draw_relaxation

_FINER = 1.5  # than the output, so that edges mix their tissues within a pixel


@dataclass(frozen=True, eq=False)
class Scene:
    """A batch of bodies and all that befalls them. Replace a part to scan the same bodies otherwise."""

    slices: Slices
    relaxation: Relaxation
    lesion: Lesion
    tissues: Tissues
    protocol: Protocol
    view: View
    motion_mm: Tensor
    receiver: Receiver
    chance: Chance
    size: int

    def scan(self, crossed: bool = False) -> Batch:
        signal = excite(self.tissues, self.relaxation, self.protocol, self.chance)
        fine = self._on_anatomy(round(self.size * _FINER))
        seen = torch.lerp(self._read(signal, fine), self._read(signal, fine + self._slip(fine)), self._through_plane())
        in_next_contrast = None
        if crossed:
            receiver = self.receiver._replace(gain=self.receiver.gain.roll(-1, 1))
            in_next_contrast = receiver.magnitude(receiver.clean(self._read(signal.roll(-1, 1), fine)), noisy=False)

        count, frames = signal.shape[:2]
        outlines = torch.cat([self.slices.endo_mm, self.slices.epi_mm, self.slices.outlet_mm], 1)
        outlines = outlines[:, None].expand(-1, frames, -1, -1, -1)
        pool, ventricle, outlet = inside(self._read(outlines, self._on_anatomy(self.size), "border")).unbind(2)
        labels = torch.stack([pool, (ventricle - pool).clamp(min=0) * (1 - outlet)], 2)
        return Batch(
            frames=self.receiver.magnitude(self.receiver.clean(seen)),
            times_ms=self.protocol.times_ms.flatten(1),
            labels=labels * self.slices.short_axis[..., None],
            labelled=torch.ones(count, frames, dtype=torch.bool, device=signal.device),
            motion=interpolate(self.motion_mm, (self.size, self.size)) / PIXEL_MM,
            relevance=self._relevance(),
            outward=self._outward(),
            crossed=in_next_contrast,
        )

    def in_view(self, maps: Tensor) -> Tensor:
        """Maps of the anatomy on the image's grid, at rest."""
        return read_at(maps, self.view.on_anatomy(self.view.places_mm(self.size)))

    def _on_anatomy(self, size: int) -> Tensor:
        """(series, frame, 2, size, size): what each frame's pixels see."""
        places = self.view.places_mm(size)[:, None] + interpolate(self.motion_mm, (size, size))
        # Frames go along the rows for a moment, since the view acts on (series, 2, y, x).
        return self.view.on_anatomy(places.transpose(1, 2).flatten(2, 3)).unflatten(2, (-1, size)).transpose(1, 2)

    @staticmethod
    def _read(maps: Tensor, places: Tensor, outside: str = "zeros") -> Tensor:
        return read_at(maps.flatten(0, 1), places.flatten(0, 1), outside=outside).unflatten(0, maps.shape[:2])

    def _through_plane(self) -> Tensor:
        """(series, frame, 1, 1, 1): how much of a frame comes from a neighbouring level, more the further it moved."""
        moved_mm = magnitude(self.motion_mm).mean((3, 4))[..., None]
        return (moved_mm * self.chance.uniform(-0.1, 0.3)).clamp(0, 1)[..., None]

    def _slip(self, places: Tensor) -> Tensor:
        """How a neighbouring level differs: in the trabeculae and the other organs, more than in the wall."""
        size = places.shape[-1]
        endo, epi = read_at(torch.cat([self.slices.endo_mm, self.slices.epi_mm], 1), places[:, 0]).split(1, 1)
        free = torch.maximum(ramp(epi, 3, 22), 0.7 * ramp(endo, -2, -9))
        side = self.chance.normal(1, places.shape[1]).sign()[..., None]
        return side * (2.5 * free * self.chance.texture(size // 10, size, 2))[:, None]

    def _outward(self) -> Tensor:
        epi_mm = self.in_view(self.slices.epi_mm)
        along_y, along_x = torch.gradient(epi_mm, dim=(-2, -1))
        slope = torch.cat([along_x, along_y], 1)
        return slope / magnitude(slope).clamp(min=0.5) * ramp(epi_mm, 10, 4)

    def _relevance(self) -> Tensor:
        tissue = self.tissues.soft + self.tissues.blood + self.tissues.fat + self.tissues.fluid
        wall = ramp(self.slices.epi_mm, 6, 1) * ramp(self.slices.endo_mm, -6, -1)
        heart = ramp(torch.minimum(self.slices.epi_mm, self.slices.right_mm), 10, 0)
        weights = wall + 0.1 * heart + 0.004 + 0.025 * ramp(tissue, 0.05, 0.3)
        return self.in_view(weights)


def draw_scene(
    anatomy: Slices, count: int, frames: int, size: int, off_centre_mm: float = 40, heartless: float = 0.06
) -> Scene:
    """`heartless` is the share with no short-axis ventricle. Three in ten of those are long-axis views."""
    chance = Chance(count, anatomy.image.device)
    chosen = torch.randint(len(anatomy.image), (count,), device=chance.device)
    slices = Slices(*(v[chosen][:, None] if v.ndim == 3 else v[chosen].view(count, -1, 1, 1) for v in anatomy))
    other, long_axis = chance.happens(heartless), chance.happens(0.3)
    slices = remove_hearts(reshape(slices, chance, other & long_axis), chance, other & ~long_axis)
    relaxation = draw_relaxation(chance)
    lesion = draw_lesion(slices, relaxation, chance)
    view = draw_view(chance, size * PIXEL_MM, off_centre_mm)
    return Scene(
        slices,
        relaxation,
        lesion,
        paint(slices, relaxation, lesion, chance),
        draw_protocol(chance, frames, np.random.default_rng(int(torch.randint(2**31, ())))),
        view,
        draw_motion(slices, view, chance, frames, size // 2),
        draw_receiver(chance, frames, size, PIXEL_MM),
        chance,
        size,
    )
