"""The fit of a list of pixels, each by itself. Shapes are those of `projection`, without leading axes."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from t1moco.fitting.models import T1_RANGE_MS, LookLocker, SignalModel
from t1moco.fitting.projection import (
    LOG_T1_STAR_RANGE,
    Solution,
    mean,
    nearest_on_grid,
    search,
    solve,
    tangent_at,
    total,
)

_DECISIVELY = 4
_LARGEST_MISFIT = 0.3
"""Of the recovered signal."""


class Fit(NamedTuple):
    """NaN where the fit is invalid. Times are in ms, and `a`, `b` and `rms` in the frames' units."""

    t1: Tensor
    t1_star: Tensor
    t1_sd: Tensor
    r2: Tensor
    a: Tensor
    b: Tensor
    rms: Tensor


@dataclass(frozen=True, eq=False)
class Pixels:
    samples: Tensor
    """(time, pixel), at most about 1."""
    times: Tensor
    model: SignalModel
    depth: Tensor | None = None
    """Each pixel's B/A, where that is known."""
    weights: Tensor | None = None
    """At most 1, and 0 for a sample that has no say."""
    least_negated: int = 0
    """So many early magnitudes are known to lie before the null."""

    def __getitem__(self, chosen: Tensor | slice) -> "Pixels":
        depth, weights = (each if each is None else each[:, chosen] for each in (self.depth, self.weights))
        return replace(self, samples=self.samples[:, chosen], depth=depth, weights=weights)

    @property
    def parameters(self) -> int:
        return 3 if self.depth is None else 2

    def best_solution(self, quick: bool = False) -> Solution:
        """A `quick` one may have the wrong sign for a sample near the null."""
        if self.model.signed or not self.model.inverted:
            return self.solution(self.samples)
        if quick:
            return self.solution(search(self.samples, self.times, self._grid_depth, 1, self.least_negated)[0])
        # Near a null the grid is too coarse to choose between the two best polarities, so both are solved.
        first, second = map(self.solution, search(self.samples, self.times, self._grid_depth, 2, self.least_negated))
        better = self.cost(second) < self.cost(first)
        return Solution(*(new.where(better, old) for new, old in zip(second, first, strict=True)))

    def solution(self, signed: Tensor) -> Solution:
        start = nearest_on_grid(signed, self.times, self._grid_depth)
        steps = 2 if self.depth is None and self.weights is None else 3
        return solve(signed, self.times, start, steps, self.depth, self.weights)

    def cost(self, solution: Solution) -> Tensor:
        """Noise can favour a polarity in which no inversion is to be seen; only a decisively better fit may say so."""
        unseen = (solution.b <= solution.a) | (solution.log_t1_star < math.log(T1_RANGE_MS[0]))
        return total(solution.residual.square(), self.weights) * (1 + _DECISIVELY * unseen)

    def describe(self, solution: Solution) -> Tensor:
        """(field of `Fit`, pixel)"""
        signed, log_t1_star, a, b, residual = solution
        used = None if self.weights is None else self.weights.sign()
        count = len(self.times) if used is None else total(used)
        t1_star = log_t1_star.exp()
        t1 = self.model.t1(a, b, t1_star)
        t1_sd = self._noise(residual) * self.model.factor * t1_star * self._noise_gain(solution)
        squares, spread = total(residual.square(), used), total((signed - mean(signed, used)).square(), used)
        valid = (t1 >= T1_RANGE_MS[0]) & (t1 <= T1_RANGE_MS[1]) & (a > 0) & (b > (a if self.model.inverted else 0))
        valid &= (log_t1_star > LOG_T1_STAR_RANGE[0]) & (log_t1_star < LOG_T1_STAR_RANGE[1])
        valid &= (squares < spread) & (count > self.parameters)
        if self.depth is not None:
            # With a free depth, samples that follow no recovery mostly give themselves away by it.
            valid &= squares < (count - 2) * (_LARGEST_MISFIT * a) ** 2
        maps = torch.cat([t1, t1_star, t1_sd, 1 - squares / spread, a, b, (squares / (count - 1)).sqrt()])
        return maps.where(valid, torch.nan)

    @property
    def _grid_depth(self) -> float | None:
        return None if self.depth is None else self.model.fixed_depth or self.model.usual_depth

    def _noise(self, residual: Tensor) -> Tensor:
        """Kellman's robust estimate (JCMR 2013): the median residual, less the smallest, which the fit absorbed."""
        skipped = torch.full_like(residual[:1], self.parameters - 1, dtype=torch.long)
        if self.weights is not None:
            residual, skipped = residual * self.weights.sign(), skipped + total(self.weights == 0)
        ascending, last = _sort(residual.abs()), len(residual) - 1
        middle = torch.cat([(skipped + last) // 2, (skipped + last + 1) // 2]).clamp(max=last)
        return mean(ascending.gather(0, middle)) / 0.6745

    def _noise_gain(self, solution: Solution) -> Tensor:
        """The SD of T1, in units of T1*, for samples with a noise of 1: the length of T1's gradient."""
        a, b, weights = solution.a, solution.b, self.weights
        tangent = tangent_at(solution.log_t1_star, self.times, self.depth, weights)
        gradient = tangent.turn / (b * tangent.turn_norm)
        if isinstance(self.model, LookLocker):
            by_offset = -b / a.square()
            by_curve = 1 / a + by_offset * mean(tangent.decay, weights)
            by_turn = b / a - 1 + b * (by_offset * mean(tangent.slope, weights) - by_curve * tangent.overlap)
            count = len(self.times) if weights is None else total(weights)
            gradient = by_turn * gradient + by_curve / tangent.curve_norm * tangent.curve + by_offset / count
        return total(gradient.square(), None if weights is None else weights.square()).sqrt()


def _sort(values: Tensor) -> Tensor:
    """(time, pixel), in place, by odd-even transposition. Torch's own sort takes one pixel at a time."""
    for step in range(len(values)):
        low, high = values[step % 2 : -1 : 2], values[step % 2 + 1 :: 2]
        smaller = torch.minimum(low, high)
        torch.maximum(low, high, out=high)
        low.copy_(smaller)
    return values
