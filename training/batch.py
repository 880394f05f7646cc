from dataclasses import dataclass, replace
from typing import Self

from torch import Tensor

_VECTORS = {"motion", "outward"}


@dataclass(frozen=True, eq=False)
class Batch:
    """Series at the networks' pixel size, with their frames in random order."""

    frames: Tensor
    """(series, frame, y, x)"""
    times_ms: Tensor
    """(series, frame)"""
    labels: Tensor
    """(series, frame, 2, y, x): each pixel's share of pool and of myocardium."""
    labelled: Tensor
    """(series, frame): whether the labels are known."""
    motion: Tensor | None = None
    """(series, frame, 2, y, x), pixels: each frame shows at q what lies at q + motion(q) at rest. Simulated only."""
    relevance: Tensor | None = None
    """(series, 1, y, x), at rest: how much alignment matters there. Simulated only."""
    outward: Tensor | None = None
    """(series, 2, y, x), at rest: unit vectors across the wall, and zero away from the ventricle. Simulated only."""
    crossed: Tensor | None = None
    """(series, frame, y, x): each frame's anatomy in the next frame's contrast, free of noise. Simulated only."""

    def tensors(self) -> dict[str, Tensor]:
        return {name: values for name, values in vars(self).items() if isinstance(values, Tensor)}

    def mirrored(self, axis: int) -> Self:
        """Along x (0) or y (1)."""
        images = {name: each.flip(-1 - axis) for name, each in self._images().items()}
        for name in _VECTORS & images.keys():
            images[name].select(-3, axis).neg_()
        return replace(self, **images)

    def transposed(self) -> Self:
        swapped = {name: each.flip(-3) if name in _VECTORS else each for name, each in self._images().items()}
        return replace(self, **{name: each.mT.contiguous() for name, each in swapped.items()})

    def _images(self) -> dict[str, Tensor]:
        return {name: each for name, each in self.tensors().items() if each.ndim >= 4}
