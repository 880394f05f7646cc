"""What the pairwise registration networks share."""

from abc import abstractmethod
from dataclasses import dataclass, replace

from torch import Tensor
from torch.nn import functional

from t1moco.fields import compose, jacobian, warp
from t1moco.networks.grid import PIXEL_MM
from t1moco.networks.inputs import looks, series_level
from training.batch import Batch
from training.losses import at_rest, dice, length, robust, weighted_mean
from training.objectives.base import Objective, Terms
from training.simulator import draw_scene
from training.simulator.anatomy import Slices


@dataclass(frozen=True, eq=False)
class Side:
    """One frame of each of n pairs."""

    look: Tensor
    labels: Tensor
    labelled: Tensor
    motion: Tensor | None
    relevance: Tensor | None

    @property
    def image(self) -> Tensor:
        return self.look[:, 1:]

    def moved(self, fields: Tensor) -> "Side":
        motion = None if self.motion is None else compose(self.motion, fields)
        return replace(self, look=warp(self.look, fields), labels=warp(self.labels, fields), motion=motion)

    def middle(self, size: int) -> "Side":
        margins = [(size - self.look.shape[-1]) // 2] * 4
        images = {name: each for name, each in vars(self).items() if each is not None and each.ndim == 4}
        return replace(self, **{name: functional.pad(each, margins) for name, each in images.items()})


def pairs_of(batch: Batch, frames: Tensor | None = None) -> tuple[Side, Side]:
    """Each frame, and the next one of its series. Other `frames` may stand in for the batch's own."""
    look = looks(batch.frames if frames is None else frames, series_level(batch.frames))
    relevance = None if batch.relevance is None else batch.relevance[:, None].expand(-1, look.shape[1], -1, -1, -1)
    stacks = (look, batch.labels, batch.labelled, batch.motion, relevance)
    first, second = (Side(*(s if s is None else s.roll(-k, 1).flatten(0, 1) for s in stacks)) for k in (0, 1))  # type: ignore[arg-type]
    return first, second


def field_error(moving: Side, fixed: Side, fields: Tensor) -> Tensor:
    """Against the simulator's truth, mostly over the wall; zero for real scans."""
    if moving.motion is None or fixed.motion is None or fixed.relevance is None:
        return fields.new_zeros(())
    error = robust(length(at_rest(moving.motion, fields) - fixed.motion))
    return weighted_mean(error, warp(fixed.relevance, fixed.motion)[:, 0], (1, 2)).mean()


class Pairwise(Objective):
    fixed_shapes = True
    heartless_share = 0.03

    @abstractmethod
    def register(self, batch: Batch) -> Tensor:
        """The fields from each frame to the next."""

    def frame_count(self) -> int:
        return 4

    def simulate(self, anatomy: Slices) -> Batch:
        config = self.config
        return draw_scene(anatomy, config.series, self.frame_count(), config.size, 15, self.heartless_share).scan()

    def scores(self, batch: Batch) -> Terms:
        moving, fixed = pairs_of(batch)
        fields = self.register(batch)
        assert moving.motion is not None
        assert fixed.motion is not None
        error = length(at_rest(moving.motion, fields) - fixed.motion)
        still = (moving.motion == fixed.motion).flatten(1).all(1)
        return {
            "wall_error_mm": PIXEL_MM * weighted_mean(error, fixed.labels[:, 1]),
            "still_drift_mm": PIXEL_MM * weighted_mean(error, fixed.labels[:, 1] * still[:, None, None]),
            "dice": dice(warp(moving.labels, fields), fixed.labels)[:, 1].mean(),
            "folded_px": (jacobian(fields) <= 0).sum() / len(fields),
        }
