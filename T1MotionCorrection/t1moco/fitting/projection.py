"""Least squares for one exponential recovery at every pixel.

The amplitudes are linear, so they are projected out and only log T1* is searched: on a grid, then by Gauss-Newton.
Samples are (…, time, pixel) and times (…, time, 1), ascending, in ms. Values of a pixel are (…, 1, pixel).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from t1moco.fitting.model import T1_RANGE_MS, Model

LOG_T1_STAR_RANGE = (math.log(30), math.log(8000))
_GRID_POINTS = 32
_GRID_STEP = (LOG_T1_STAR_RANGE[1] - LOG_T1_STAR_RANGE[0]) / (_GRID_POINTS - 1)
_TINY = 1e-20


def total(values: Tensor) -> Tensor:
    return values.sum(-2, keepdim=True)


def mean(values: Tensor) -> Tensor:
    return values.mean(-2, keepdim=True)


class Tangent(NamedTuple):
    """The model at one T1*, as two orthogonal directions: its curve, and what a change of log T1* adds to that."""

    log_t1_star: Tensor
    decay: Tensor
    slope: Tensor
    curve: Tensor
    curve_norm: Tensor
    overlap: Tensor
    turn: Tensor
    turn_norm: Tensor


class Solution(NamedTuple):
    signed: Tensor
    log_t1_star: Tensor
    a: Tensor
    b: Tensor
    residual: Tensor


def tangent_at(log_t1_star: Tensor, times: Tensor, model: Model) -> Tangent:
    # The cap keeps the exponential clear of subnormal numbers, which are very slow.
    elapsed = (times * torch.exp(-log_t1_star)).clamp_(max=30)
    decay = elapsed.neg().exp_()
    slope = elapsed.mul_(decay)
    curve = (mean(decay) if model.parameters == 3 else 1 / model.depth) - decay
    curve_norm = total(curve * curve) + _TINY
    change = (mean(slope) if model.parameters == 3 else 0) - slope
    overlap = total(curve * change) / curve_norm
    turn = change.addcmul_(overlap, curve, value=-1)
    return Tangent(log_t1_star, decay, slope, curve, curve_norm, overlap, turn, total(turn * turn) + _TINY)


def search(samples: Tensor, times: Tensor, model: Model, candidates: int, least_negated: int = 0) -> list[Tensor]:
    """The best ways to negate early magnitudes, judged on the grid. The first `least_negated` always are."""
    if model.signed or not model.inverted:
        return [samples]
    count = times.shape[-2]
    most = total(times < math.log(2) * T1_RANGE_MS[1]).clamp(least_negated + 1, count - 1)
    order = torch.arange(count, device=samples.device)[:, None]
    # Asking a GPU how many polarities are worth trying would cost more than trying them all.
    tried = int(most.max()) + 1 if samples.is_cpu else count
    atoms = _atoms(times, model)
    matches, best_matches = atoms @ samples, []
    for negated in range(tried):
        best_matches.append(matches.amax(-2))
        matches.addcmul_(atoms[..., negated, None], samples[..., negated, None, :], value=-2)
    explained = torch.stack(best_matches, -2).clamp_(min=0).square_()
    if model.parameters == 3:
        explained += (torch.where(order[:tried] > order.T, -1.0, 1.0) @ samples).square_() / count
    explained.masked_fill_((order[:tried] < least_negated) | (order[:tried] > most), -1)
    found = []
    for _ in range(candidates):
        best = _argmax(explained)
        explained.scatter_(-2, best.long(), -1.0)
        found.append(samples * (order + 0.5 - best).sign_())
    return found


def solve(signed: Tensor, times: Tensor, model: Model, steps: int) -> Solution:
    """Starts from the grid's best T1*. The last step's result is read off the tangent, without a new curve."""
    nearest = _argmax(_atoms(times, model) @ signed)
    log_t1_star = LOG_T1_STAR_RANGE[0] + _GRID_STEP * nearest
    for _ in range(steps):
        tangent = tangent_at(log_t1_star, times, model)
        along = total(tangent.curve * signed) / tangent.curve_norm
        step = total(tangent.turn * signed) / (along * tangent.turn_norm)
        step = step.nan_to_num().clamp(-0.6 * _GRID_STEP, 0.6 * _GRID_STEP)
        log_t1_star = log_t1_star + step
    b = along * (1 - tangent.overlap * step)
    residual = signed.addcmul(along, tangent.curve, value=-1).addcmul_(along * step, tangent.turn, value=-1)
    if model.parameters == 2:
        return Solution(signed, log_t1_star, b / model.depth, b, residual)
    level = mean(signed)
    a = level + b * (mean(tangent.decay) + step * mean(tangent.slope))
    return Solution(signed, log_t1_star, a, b, residual.sub_(level))


def quick_fit(samples: Tensor, times: Tensor, model: Model) -> Solution:
    """The grid's best polarity, and one step. Good enough to judge frames by, and not for a map."""
    (signed,) = search(samples, times, model, candidates=1)
    return solve(signed, times, model, steps=1)


def _argmax(values: Tensor) -> Tensor:
    """As floats. Torch's own is not vectorised on a CPU, and takes several times as long."""
    ranks = torch.arange(1.0, values.shape[-2] + 1, device=values.device)[:, None]
    below_best = (values - values.amax(-2, keepdim=True)).sign_()
    return (
        torch.addcmul(ranks, below_best, ranks, out=below_best).amax(-2, keepdim=True).nan_to_num_().clamp_(min=1) - 1
    )


def _atoms(times: Tensor, model: Model) -> Tensor:
    """(…, grid point, time): the grid's curves, of unit length."""
    on_grid = tangent_at(torch.linspace(*LOG_T1_STAR_RANGE, _GRID_POINTS, device=times.device), times, model)
    return (on_grid.curve / on_grid.curve_norm.sqrt()).mT
