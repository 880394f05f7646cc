from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from t1moco.networks.inputs import evidence, explain, frames_of_map, in_time_order, lone_evidence, looks, series_level
from training.batch import Batch
from training.losses import dice, weighted_mean
from training.objectives.base import Objective, Terms
from training.simulator import draw_scene
from training.simulator.anatomy import Slices
from training.simulator.chance import Chance
from training.simulator.protocols import draw_frame_count


class Segmenting(Objective):
    """SegN from labels alone."""

    def set_up(self) -> None:
        self.segn = self.learner("segn", attention=self.config.attention)

    def simulate(self, anatomy: Slices) -> Batch:
        return simulate_for_segmentation(anatomy, self.config.series, self.config.size)

    def losses(self, batch: Batch) -> Terms:
        return segmentation_losses(self, self.segn, batch)[0]

    def scores(self, batch: Batch) -> Terms:
        return segmentation_scores(self, self.segn, batch)


def simulate_for_segmentation(anatomy: Slices, series: int, size: int) -> Batch:
    """Most series have only the motion that a correction leaves; the rest have all, as when the heart is sought."""
    frames = draw_frame_count()
    scene = draw_scene(anatomy, series, frames, size, off_centre_mm=0.5 * size, heartless=0.14)
    left = torch.where(scene.chance.happens(0.25), 1, scene.chance.uniform(0, 0.3))
    batch = replace(scene, motion_mm=scene.motion_mm * left[..., None]).scan()
    only_map = scene.protocol.look_locker & scene.chance.happens(0.15)
    return replace(batch, frames=torch.where(only_map, _from_finished_map(batch, scene.chance), batch.frames))


def _from_finished_map(batch: Batch, chance: Chance) -> Tensor:
    """As when the scanner kept only its map, perhaps with the background masked."""
    times_ms, frames = in_time_order(batch.times_ms, batch.frames)
    fit = explain(frames, times_ms)
    lit = frames.amax(1, keepdim=True) > chance.uniform(-0.15, 0.15)
    return frames_of_map(lit * fit.log_t1_star.exp() * (fit.b / fit.a - 1), batch.times_ms)


def _consensus(batch: Batch) -> Tensor:
    return weighted_mean(batch.labels, batch.labelled[..., None, None, None], (1,))


def segmentation_losses(objective: Objective, segn: nn.Module, batch: Batch) -> tuple[Terms, Tensor]:
    """On whole series, and on the first frame alone of a third of them. Gives those frames' segmentations too."""
    few = slice(max(1, len(batch.frames) // 3))
    lone = lone_evidence(looks(batch.frames[few, :1], series_level(batch.frames[few]))[:, 0])
    logits = objective.run(segn, torch.cat([evidence(batch.frames, batch.times_ms), lone]))
    truth = torch.cat([_consensus(batch), batch.labels[few, 0]])
    known = torch.cat([batch.labelled.any(1), batch.labelled[few, 0]])[:, None]
    found = logits.softmax(1)[:, 1:]
    classes = torch.cat([(1 - truth.sum(1, keepdim=True)).clamp(min=0), truth], 1)
    surprise = functional.cross_entropy(logits, classes, reduction="none").mean(2)
    terms = {
        "supervised_dice": objective.config.supervised_dice * weighted_mean(1 - dice(found, truth), known),
        "cross_entropy": 4 * objective.config.supervised_dice * weighted_mean(surprise, known),
    }
    return terms, found[len(batch.frames) :]


def segmentation_scores(objective: Objective, segn: nn.Module, batch: Batch) -> Terms:
    found = objective.run(segn, evidence(batch.frames, batch.times_ms)).softmax(1)[:, 1:]
    overlap = dice((found > 0.5).float(), (_consensus(batch) > 0.5).float())
    return {"pool_dice": overlap[:, 0].mean(), "wall_dice": overlap[:, 1].mean()}
