"""Gauss-Newton steps on all frames at once."""

from collections.abc import Callable

import torch
from torch import Tensor

from t1moco.motion.groupwise.grid import Grid
from t1moco.motion.groupwise.similarity import Quadratic
from t1moco.motion.groupwise.smoothness import Smoothness, centred

CONJUGATE_GRADIENT_STEPS = 10
MOMENTUM = 0.3
CURVATURE_SHARE = 0.5
"""The Hessian holds the linear mixes fixed, though they adapt to a step, so it overstates the curvature."""

Cost = Callable[[Tensor], Quadratic]
Operator = Callable[[Tensor], Tensor]


def descend(grid: Grid, cost: Cost, prior: Smoothness, nodes: Tensor, steps: int, still: int | None) -> Tensor:
    """Improves the nodes. The frame `still` stays where it is; with None, the frames' mean position does."""
    step = torch.zeros_like(nodes)
    for _ in range(steps):
        newton = _newton_step(cost(nodes), prior, nodes).clamp(-grid.wanted_pixel_mm, grid.wanted_pixel_mm)
        step = newton + MOMENTUM * step
        nodes = nodes + (step if still is None else step - step[..., still, None])
    return nodes


def _newton_step(cost: Quadratic, prior: Smoothness, nodes: Tensor) -> Tensor:
    spectrum, stiffness = centred(prior.to_spectrum(nodes)), prior.stiffness
    hessian = CURVATURE_SHARE * cost.hessian.flatten(4).flatten(2, 3)

    def apply(direction: Tensor) -> Tensor:
        pull = (prior.to_nodes(direction).flatten(2)[:, :, None] @ hessian).view_as(direction)
        return centred(prior.to_spectrum(pull) + direction @ stiffness)

    curvature = hessian.diagonal(dim1=-2, dim2=-1).view_as(nodes)
    diagonal = stiffness.diagonal(dim1=-2, dim2=-1)[:, :, None] + curvature.mean((0, 1)) / 2
    # A pull on all frames at once is cancelled where it arose. Shared out evenly, it would sweep a blank frame away.
    shares = curvature / (curvature.sum(-1, keepdim=True) + 1e-20)
    gradient = cost.gradient - shares * cost.gradient.sum(-1, keepdim=True)
    descent = -centred(prior.to_spectrum(gradient) + spectrum @ stiffness)
    return prior.to_nodes(_conjugate_gradients(apply, lambda residual: centred(residual / diagonal), descent))


def _conjugate_gradients(apply: Operator, precondition: Operator, residual: Tensor) -> Tensor:
    solution, direction = torch.zeros_like(residual), torch.zeros_like(residual)
    size = residual.new_ones(())
    for _ in range(CONJUGATE_GRADIENT_STEPS):
        search = precondition(residual)
        previous_size, size = size, (residual * search).sum()
        direction = search + size / (previous_size + 1e-20) * direction
        response = apply(direction)
        length = size / ((direction * response).sum() + 1e-20)
        solution, residual = solution + length * direction, residual - length * response
    return solution
