"""Random values for a batch of series, shaped (series, n, 1, 1) to broadcast over images."""

from dataclasses import dataclass

import torch
from torch import Tensor

from t1moco.smoothing import interpolate


@dataclass(frozen=True)
class Chance:
    """Draws from torch's global generator, which the training loop seeds."""

    count: int
    device: torch.device

    def uniform(self, low: float, high: float, n: int = 1) -> Tensor:
        return torch.empty(self.count, n, 1, 1, device=self.device).uniform_(low, high)

    def log_uniform(self, low: float, high: Tensor | float, n: int = 1) -> Tensor:
        return low * (high / low) ** self.uniform(0, 1, n)

    def normal(self, sd: float, n: int = 1) -> Tensor:
        return torch.empty(self.count, n, 1, 1, device=self.device).normal_(0, sd)

    def happens(self, probability: float, n: int = 1) -> Tensor:
        return self.uniform(0, 1, n) < probability

    def texture(self, cells: int, size: int, n: int = 1) -> Tensor:
        """(series, n, size, size): smooth noise of about unit spread, with `cells` bumps across."""
        return interpolate(1.15 * torch.randn(self.count, n, cells + 1, cells + 1, device=self.device), (size, size))


def ramp(values: Tensor, zero_at: Tensor | float, one_at: Tensor | float) -> Tensor:
    """A smooth step."""
    t = ((values - zero_at) / (one_at - zero_at)).clamp(0, 1)
    return t * t * (3 - 2 * t)


def magnitude(vectors: Tensor) -> Tensor:
    """The length of (…, 2, y, x) vectors, as (…, 1, y, x). Many times quicker than `norm` on a CPU."""
    return torch.hypot(*vectors.split(1, -3))


def inside(distance_mm: Tensor) -> Tensor:
    """The share of a pixel within an outline."""
    return (0.5 - distance_mm / 1.4).clamp(0, 1)
