"""RingN, from labels and landmarks. Every scan is shown twice: as its frames, and as its finished map."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from t1moco.fields import pixel_grid
from t1moco.networks.grid import PIXEL_MM
from t1moco.networks.inputs import evidence, explain, frames_of_map, in_time_order
from t1moco.networks.ringn import RAYS, Fan, Reading, directions
from training.batch import Batch
from training.losses import weighted_mean
from training.objectives.base import Objective, Terms
from training.simulator import Scene, draw_scene
from training.simulator.anatomy import Slices
from training.simulator.chance import Chance

_PIXEL = (PIXEL_MM, PIXEL_MM)
_OPEN_BELOW_MM = 1.0
_WITHOUT_DRAFT = 0.25  # of the series, so that it learns to see for itself


@dataclass(frozen=True, eq=False, kw_only=True)
class Landmarked(Batch):
    """Simulated series. A site's own come as a plain Batch, and teach the borders alone."""

    insertions_mm: Tensor
    """(series, 2, 2): the anterior and the inferior point, from the image's corner. NaN where unknown."""
    height: Tensor
    """(series): from 0 at the base to 1 at the apex."""
    draft: Tensor
    """(series, 2, y, x): SegN's likelihood of pool and wall."""

    def mirrored(self, axis: int) -> Self:
        points_mm = self.insertions_mm.clone()
        points_mm[..., axis] = self.frames.shape[-1 - axis] * PIXEL_MM - points_mm[..., axis]
        return replace(super().mirrored(axis), insertions_mm=points_mm)

    def transposed(self) -> Self:
        return replace(super().transposed(), insertions_mm=self.insertions_mm.flip(-1))


class Outlining(Objective):
    def set_up(self) -> None:
        self.ringn, self._segn = self.learner("ringn"), self.helper("segn")

    def simulate(self, anatomy: Slices) -> Landmarked:
        size = self.config.size
        scene = draw_scene(
            anatomy, math.ceil(self.config.series / 2), self.frame_count(), size, 0.25 * size, heartless=0.15
        )
        chance = scene.chance
        left = torch.where(chance.happens(0.06), 1, chance.uniform(-0.15, 0.2).clamp(min=0))
        # A heart that noise hides would teach the network to see one in anything.
        receiver = scene.receiver._replace(noise=scene.receiver.noise * chance.uniform(0.4, 1))
        batch = replace(scene, motion_mm=scene.motion_mm * left[..., None], receiver=receiver).scan()
        points = [scene.view.in_image(point) for point in scene.slices.insertions_mm.split(2, 1)]

        def twice(values: Tensor) -> Tensor:
            return values.repeat_interleave(2, 0)

        frames = torch.stack([batch.frames, _from_finished_map(batch, scene)], 1).flatten(0, 1)
        return Landmarked(
            frames,
            twice(batch.times_ms),
            twice(batch.labels.mean(1, keepdim=True)),
            twice(batch.labelled[:, :1]),
            insertions_mm=twice(torch.stack(points, 1).flatten(2) + size * PIXEL_MM / 2),
            height=twice(scene.slices.height.flatten()),
            draft=self._draft(frames, twice(batch.times_ms)),
        )

    @torch.no_grad()
    def _draft(self, frames: Tensor, times_ms: Tensor) -> Tensor:
        return self.run(self._segn, evidence(frames, times_ms)).softmax(1)[:, 1:]

    def losses(self, batch: Batch) -> Terms:
        labels, known = _consensus(batch), batch.labelled.any(1)
        draft = batch.draft if isinstance(batch, Landmarked) else self._draft(batch.frames, batch.times_ms)
        fan, on_heart = _draw_fans(labels, draft)
        draft = draft * ~Chance(len(draft), self.device).happens(_WITHOUT_DRAFT)
        reading = self.run(self.ringn, fan.evidence(batch.frames, batch.times_ms, _PIXEL, draft))
        wrong = functional.binary_cross_entropy_with_logits(reading.ventricle, on_heart.float(), reduction="none")
        terms = {"ventricle": weighted_mean(wrong, known)}
        terms |= _border_losses(reading, fan, labels, on_heart)
        if isinstance(batch, Landmarked):
            terms |= _landmark_losses(reading, fan, batch, on_heart)
        return terms

    def scores(self, batch: Batch) -> Terms:
        assert isinstance(batch, Landmarked)
        labels = _consensus(batch)
        fan, heart = _true_fans(labels)
        reading = self.run(self.ringn, fan.evidence(batch.frames, batch.times_ms, _PIXEL, batch.draft))
        radii, truth = reading.radii_mm(fan)[0], _true_radii(fan, labels)
        overlap = (torch.minimum(radii, truth)[:, 1] ** 2 - torch.maximum(radii, truth)[:, 0] ** 2).relu().sum(1)
        dice = 2 * overlap / (radii.square() + truth.square()).diff(dim=1).abs().sum((1, 2)).clamp(min=1)
        nearest = (
            _closeness(fan, batch.insertions_mm).nan_to_num()[:, 0].gather(1, reading.insertions[:, 0].argmax(1, True))
        )
        return {
            "wall_dice": weighted_mean(dice, heart),
            "border_error_mm": weighted_mean((radii - truth).abs().mean((1, 2)), heart),
            "insertion_within_20": weighted_mean((nearest[:, 0] > math.cos(math.radians(20))).float(), heart),
            "level_right": weighted_mean((reading.level.argmax(1) == (3 * batch.height).long()).float(), heart),
            "verdict_right": ((reading.ventricle > 0) == heart).float().mean(),
        }


def _from_finished_map(batch: Batch, scene: Scene) -> Tensor:
    """As when the scanner kept only its map, perhaps with the background masked."""
    times_ms, frames = in_time_order(batch.times_ms, batch.frames)
    fit = explain(frames, times_ms)
    t1_ms = fit.log_t1_star.exp() * torch.where(scene.protocol.look_locker, fit.b / fit.a - 1, 1)
    lit = frames.amax(1, keepdim=True) > scene.chance.uniform(-0.15, 0.15)
    return frames_of_map(lit * t1_ms, batch.times_ms)


def _consensus(batch: Batch) -> Tensor:
    return weighted_mean(batch.labels, batch.labelled[..., None, None, None], (1,))


def _true_fans(labels: Tensor) -> tuple[Fan, Tensor]:
    """About each cavity, or the image's middle if there is none; and whether there is one."""
    places = (pixel_grid(labels.shape[-2], labels.shape[-1], labels.device) + 0.5) * PIXEL_MM
    centre = weighted_mean(places.expand(len(labels), -1, -1, -1), labels[:, :1] + 1e-7, (2, 3))
    size = PIXEL_MM * (labels.sum((1, 2, 3)) / math.pi).sqrt()
    return Fan(centre, size.where(size > 0, 32)), size > 0


def _draw_fans(labels: Tensor, draft: Tensor) -> tuple[Fan, Tensor]:
    """Most lie about the ventricle, a little askew. The others lie where SegN is most mistaken."""
    (centre, size), heart = _true_fans(labels)
    chance = Chance(len(labels), labels.device)
    cavity = PIXEL_MM * (labels[:, 0].sum((1, 2)) / math.pi).sqrt()
    askew = (chance.normal(1, 2) * chance.uniform(0, 0.16)).flatten(1).clamp(-0.4, 0.4) * (cavity[:, None] + 5)

    found, within = (functional.avg_pool2d(each.sum(1), 2) for each in (draft, labels))
    elsewhere = functional.avg_pool2d(found, 7, 1, 3) * (functional.max_pool2d(within, 9, 1, 4) == 0)
    places = (pixel_grid(found.shape[-2], found.shape[-1], found.device).flatten(1).T + 0.5) * (2 * PIXEL_MM)
    mistaken = places[elsewhere.flatten(1).argmax(1)]
    on_heart = heart & ~chance.happens(0.04).flatten()
    spread = torch.where(on_heart, 0.13, 0.4) * (chance.normal(1) * chance.uniform(0, 1)).flatten()
    return Fan(torch.where(on_heart[:, None], centre + askew, mistaken), size * spread.exp()), on_heart


def _true_radii(fan: Fan, labels: Tensor) -> Tensor:
    """(n, 2, ray)"""
    (widths,) = torch.gradient(fan.radii_mm(), dim=1)
    return (fan.read(labels.cumsum(1), _PIXEL, "bilinear") * widths[:, None, None]).sum(-1)


def _border_losses(reading: Reading, fan: Fan, labels: Tensor, on_heart: Tensor) -> Terms:
    truth, radii = _true_radii(fan, labels), fan.radii_mm()[:, None, None]
    is_open = truth[:, 1] - truth[:, 0] < _OPEN_BELOW_MM
    counts = on_heart[:, None, None] & torch.stack([torch.ones_like(is_open), ~is_open], 1)
    target = (-0.5 * ((radii - truth[..., None]) / (0.6 * (radii[..., 1:2] - radii[..., :1]))) ** 2).softmax(-1)
    error = (reading.borders.softmax(-1) * radii).sum(-1) - truth
    opening = functional.binary_cross_entropy_with_logits(reading.outflow, is_open.float(), reduction="none")
    return {
        "borders": weighted_mean(-(target * reading.borders.log_softmax(-1)).sum(-1), counts),
        "border_distance": 0.5 * weighted_mean((error.square() + 0.04).sqrt(), counts),
        "outflow": weighted_mean(opening, on_heart[:, None]),
    }


def _closeness(fan: Fan, points_mm: Tensor) -> Tensor:
    """(n, point, ray): the cosine of the angle between them."""
    return functional.normalize(points_mm - fan.centre_mm[:, None], dim=2) @ directions(points_mm.device)


def _landmark_losses(reading: Reading, fan: Fan, batch: Landmarked, on_heart: Tensor) -> Terms:
    closeness = _closeness(fan, batch.insertions_mm)
    target = (closeness.nan_to_num() / (1.1 * 2 * math.pi / RAYS) ** 2).softmax(-1)
    surprise = -(target * reading.insertions.log_softmax(-1)).sum(-1)
    middles = (torch.arange(3, device=on_heart.device) + 0.5) / 3
    level = (-0.5 * ((batch.height[:, None] - middles) / 0.14) ** 2).softmax(1)
    return {
        "insertions": 0.2 * weighted_mean(surprise, on_heart[:, None] & closeness[..., 0].isfinite()),
        "level": 0.15 * weighted_mean(functional.cross_entropy(reading.level, level, reduction="none"), on_heart),
    }
