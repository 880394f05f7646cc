"""AffN, RegN, and RegN and SegN in turn. Equations are those of the RS-MOCO paper."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from t1moco.errors import InputError
from t1moco.fields import compose, warp
from t1moco.networks.grid import WINDOW
from t1moco.networks.inputs import lone_evidence, looks, series_level
from training.batch import Batch
from training.config import Config
from training.losses import dice, folding, roughness
from training.objectives.base import Terms
from training.objectives.pairs import Pairwise, Side, field_error, pairs_of
from training.objectives.segn import segmentation_losses, segmentation_scores, simulate_for_segmentation
from training.similarity import alike_resampled, weighted_similarity
from training.simulator.anatomy import Slices

_ROUNDS, _REGN_SHARE = 3, 0.8  # two epochs of RegN to half of SegN, three times over


def affine_losses(moving: Side, fixed: Side, fields: Tensor, config: Config) -> Terms:
    """Eq. 5 over the middle of the window, as one affine map cannot follow both the heart and the chest wall."""
    margin = fields.shape[-1] // 4
    a, b = (functional.pad(image, [-margin] * 4) for image in alike_resampled(moving.image, fields, fixed.image))
    return {
        "similarity": -weighted_similarity(a, b, config),
        "true_fields": config.true_fields * field_error(moving, fixed, fields),
    }


def deformable_losses(x: Side, y: Side, forward: Tensor, backward: Tensor, config: Config) -> Terms:
    """Eq. 10, for sides that hold SegN's labels."""
    fields = torch.cat([forward, backward])
    images = alike_resampled(torch.cat([x.image, y.image]), fields, torch.cat([y.image, x.image]))
    terms = {
        "similarity": -2 * weighted_similarity(*images, config),  # Eq. 6
        "folding": 2 * config.folding * folding(fields),  # Eq. 9
        "smoothness": 2 * config.smoothness * roughness(fields),
    }
    if config.round_trip:
        # Eq. 6 sends the image there and back. That blurs it twice, and so prefers no field to the true one.
        missed = compose(fields, torch.cat([backward, forward]))
        terms["round_trip"] = 2 * config.round_trip * functional.smooth_l1_loss(missed, torch.zeros_like(missed))
    if config.weak_dice:
        overlap = dice(warp(torch.cat([x.labels, y.labels]), fields), torch.cat([y.labels, x.labels]))
        terms["weak_dice"] = 2 * config.weak_dice * (1 - overlap.mean())  # Eq. 8
    if config.true_fields:
        terms["true_fields"] = config.true_fields * (field_error(x, y, forward) + field_error(y, x, backward))
    return terms


def _needs_window(size: int) -> None:
    if size != WINDOW:
        raise InputError(f"AffN sees {WINDOW} pixels across, so size cannot be {size}")


class Affine(Pairwise):
    heartless_share = 0

    def set_up(self) -> None:
        _needs_window(self.config.size)
        self.affn = self.learner("affn")

    def register(self, batch: Batch) -> Tensor:
        moving, fixed = pairs_of(batch)
        return self.run(self.affn, moving.look, fixed.look)

    def losses(self, batch: Batch) -> Terms:
        moving, fixed = pairs_of(batch)
        return affine_losses(moving, fixed, self.run(self.affn, moving.look, fixed.look), self.config)


@dataclass(frozen=True, eq=False, kw_only=True)
class Segmented(Batch):
    found: Tensor
    """SegN's labels, made once for all the variants that learn from this batch."""


class Deformable(Pairwise):
    """RegN, while SegN stays as it is."""

    def set_up(self) -> None:
        self.regn = self.learner("regn", attention=self.config.attention, after_affine=self.config.affine)
        self.segn = self.helper("segn")
        self._take_affn()

    def _take_affn(self) -> None:
        if self.regn.after_affine:
            _needs_window(self.config.size)
            self.affn = self.helper("affn")

    def affine(self, moving: Side, fixed: Side) -> Tensor:
        return self.run(self.affn, moving.look, fixed.look) if self.regn.after_affine else torch.zeros_like(moving.look)

    def prealigned(self, batch: Batch) -> tuple[Side, Side]:
        moving, fixed = pairs_of(batch)
        return moving.moved(self.affine(moving, fixed)), fixed

    def register(self, batch: Batch) -> Tensor:
        moving, fixed = pairs_of(batch)
        affine = self.affine(moving, fixed)
        return compose(affine, self.run(self.regn, warp(moving.look, affine), fixed.look)[0])

    def segment(self, look: Tensor) -> Tensor:
        """Soft labels of single frames."""
        return self.run(self.segn, lone_evidence(look)).softmax(1)[:, 1:]

    @torch.no_grad()
    def found_in(self, batch: Batch) -> Tensor:
        return self.segment(looks(batch.frames, series_level(batch.frames)).flatten(0, 1)).reshape(batch.labels.shape)

    def simulate(self, anatomy: Slices) -> Batch:
        batch, segn_stays = super().simulate(anatomy), "segn" not in self.networks
        return Segmented(**vars(batch), found=self.found_in(batch)) if self.config.weak_dice and segn_stays else batch

    def losses(self, batch: Batch) -> Terms:
        if self.config.weak_dice:
            batch = replace(batch, labels=batch.found if isinstance(batch, Segmented) else self.found_in(batch))
        x, y = (side.middle(self.config.crop or self.config.size) for side in self.prealigned(batch))
        forward, backward = self.run(self.regn, x.look, y.look)
        return deformable_losses(x, y, forward, backward, self.config)


class Alternating(Deformable):
    """RegN learns from SegN's labels, and SegN from labels that RegN carries to other frames."""

    fixed_shapes = False

    def set_up(self) -> None:
        config = self.config
        self.regn = self.learner("regn", self.latest("regn"), attention=config.attention, after_affine=config.affine)
        self.segn = self.learner("segn", self.latest("segn"), attention=config.attention)
        self._take_affn()

    @property
    def _segn_turn(self) -> bool:
        return self.networks.training and self.progress * _ROUNDS % 1 >= _REGN_SHARE

    def frame_count(self) -> int:
        return 8 if self._segn_turn else super().frame_count()

    def simulate(self, anatomy: Slices) -> Batch:
        if self._segn_turn:
            return simulate_for_segmentation(anatomy, self.config.series, self.config.size)
        return super().simulate(anatomy)

    def losses(self, batch: Batch) -> Terms:
        (self.regn if self._segn_turn else self.segn).eval()
        if not self._segn_turn:
            return super().losses(batch)
        return segmentation_losses(self, self.segn, batch)[0] | self._semi_supervised(batch)

    def scores(self, batch: Batch) -> Terms:
        found, labels = ((each.flatten(0, 1) > 0.5).float() for each in (self.found_in(batch), batch.labels))
        overlap = dice(found, labels)[:, 1].mean()
        return super().scores(batch) | segmentation_scores(self, self.segn, batch) | {"frame_wall_dice": overlap}

    def _semi_supervised(self, batch: Batch) -> Terms:
        """Eq. 11. One frame of each pair teaches: Y if it is labelled, and else X if that is."""
        with torch.no_grad():
            x, y = self.prealigned(batch)
            forward, backward = self.run(self.regn, x.look, y.look)
        pairs = (x.labelled | y.labelled).nonzero()[:, 0]
        pairs = pairs[torch.randperm(len(pairs), device=self.device)[: 2 * self.config.series]]
        if not len(pairs):
            return {}

        def either(if_y: Tensor, if_x: Tensor) -> Tensor:
            return if_y[pairs].where(y.labelled[pairs, None, None, None], if_x[pairs])

        labels = either(y.labels, x.labels)
        teacher, pupil = self.segment(torch.cat([either(y.look, x.look), either(x.look, y.look)])).chunk(2)
        carried = warp(labels, either(backward, forward))
        return {
            "labelled_dice": self.config.supervised_dice * (1 - dice(teacher, labels).mean()),
            "propagated_dice": self.config.propagated_dice * (1 - dice(pupil, carried).mean()),
        }
