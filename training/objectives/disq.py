"""DisQ's encoders and generator. Equations are those of the DisQ paper."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from t1moco.networks.inputs import looks, series_level
from training.batch import Batch
from training.losses import length, weighted_mean
from training.objectives.base import Objective, Terms
from training.perceptual import Perceptual
from training.similarity import ngf
from training.simulator import draw_scene
from training.simulator.anatomy import Slices

_EPOCHS = 300  # of the paper's schedule, over which the contrast's capacity grows
_PERCEIVED_EVERY = 4  # images; VGG16 costs more than DisQ itself


class Disentangling(Objective):
    def set_up(self) -> None:
        self.disq = self.learner("disq", projector=self.config.projector)
        self.perceptual = Perceptual(self.config.vgg).to(self.device) if self.config.perceptual else None

    def frame_count(self) -> int:
        return 4

    def simulate(self, anatomy: Slices) -> Batch:
        return draw_scene(anatomy, self.config.series, self.frame_count(), self.config.size).scan(crossed=True)

    def losses(self, batch: Batch) -> Terms:
        config, count = self.config, batch.frames.shape[1]
        level = series_level(batch.frames)
        look = looks(batch.frames, level).flatten(0, 1)

        def of_next(values: Tensor) -> Tensor:
            return values.unflatten(0, (-1, count)).roll(-1, 1).flatten(0, 1)

        anatomy, contrast = self.run(self.disq.anatomy, look), self.run(self.disq.contrast, look)
        codes = torch.cat(
            [self.disq.code(anatomy, contrast, crossed=False), self.disq.code(anatomy, of_next(contrast))]
        )
        generated = self.run(self.disq.generate, codes)

        if batch.motion is None or batch.crossed is None or batch.relevance is None:
            crossed, still = of_next(look[:, 0]), _better_aligned_half(look[:, 1:], of_next(look[:, 1:]))
            trusted, weights = still, torch.ones_like(crossed)
        else:
            motion = batch.motion.flatten(0, 1)
            crossed, still = (
                looks(batch.crossed, level)[:, :, 0].flatten(0, 1),
                length(motion - of_next(motion)).mean((1, 2)) < 0.7,
            )
            trusted, weights = (
                torch.ones_like(still),
                1 + 4 * functional.max_pool2d(batch.labels.sum(2), 9, 1, 4).flatten(0, 1),
            )
        targets = torch.cat([look[:, 0], crossed])
        own_error, crossed_error = (generated - targets).abs().chunk(2)

        if config.cosine_anatomy:
            unlike = 1 - functional.cosine_similarity(anatomy.flatten(1), of_next(anatomy).flatten(1))  # Eq. 4
        else:
            unlike = (anatomy - of_next(anatomy)).abs().mean((1, 2, 3))
        capacity = 1000 * math.exp(0.002 * _EPOCHS * self.progress)
        terms = {
            "self": config.reconstruction * weighted_mean(own_error, weights),  # Eq. 2
            "cross": config.reconstruction * weighted_mean(crossed_error, weights * trusted[:, None, None]),  # Eq. 3
            "anatomy": config.anatomy_similarity * weighted_mean(unlike, still),
            "capacity": config.capacity * (contrast.square().sum(1) - capacity).abs().mean(),  # Eq. 5
        }
        if self.perceptual is not None:
            some = slice(None, None if batch.crossed is not None else len(look), _PERCEIVED_EVERY)
            terms["perceptual"] = config.perceptual * self.run(self.perceptual, generated[some], targets[some])
        return terms

    def scores(self, batch: Batch) -> Terms:
        terms = self.losses(batch)
        return {name: terms[name] for name in ("self", "cross")}


def _better_aligned_half(images: Tensor, others: Tensor) -> Tensor:
    """Real scans have no true fields, so the agreement of their edges tells which pairs moved least."""
    agreement = torch.stack([ngf(a, b) for a, b in zip(images, others, strict=True)])
    return agreement >= agreement.median()
