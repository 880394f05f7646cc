"""How well the frames agree: the log-determinant of their second moments in a window around each cell.

A window holds a few tissues, so once the frames are aligned each is a linear mix of the others, whatever its
contrast. No mean is taken out: a pixel that mixes water with opposed fat is such a mix only up to its sign.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from t1moco.motion.groupwise.grid import Grid
from t1moco.motion.heart import Heart

PEDESTAL = 0.6
"""Roots are compared, so that bright fat does not rule. This share of the mean is added first, or noise would."""
SIGNAL_ERROR = 0.007
"""The share of the local signal that nothing is expected to explain."""
EDGE_ERROR_MM = 0.45
"""Null bands and interpolation leave as much again at an edge as a shift of this size would."""
HEART_RADIUS_MM = 50.0
HEART_WEIGHT = 4.0
"""Where the heart slides past its neighbours, one smooth field can't serve both, and the heart must win."""


class Quadratic(NamedTuple):
    """A cost near the present nodes, cell by cell."""

    gradient: Tensor
    """(row, column, axis, frame)"""
    hessian: Tensor
    """(row, column, axis, frame, axis, frame)"""

    def plus(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(self.gradient + other.gradient, self.hessian + other.hessian)


class Mixes(NamedTuple):
    """What `Grid.observe` gives, with the frames' second moments (row, column, frame, frame)."""

    signal: Tensor
    slopes: Tensor
    moments: Tensor

    def log_variance(self) -> Tensor:
        """(row, column): the mean logarithm of the variances that the mixes leave."""
        return self.moments.logdet() / self.moments.shape[-1]

    def cost(self, weights: Tensor | float) -> Quadratic:
        # The inverse is symmetric and comes column by column: its transpose is the layout that multiplies quickly.
        return linearised(self.signal, self.slopes, torch.linalg.inv(self.moments).mT * weights)


def linearised(signal: Tensor, slopes: Tensor, precision: Tensor) -> Quadratic:
    """Half the sum over a cell's pixels of signalᵀ · precision · signal, as the frames move."""
    gradient = (slopes * (precision @ signal)[:, :, None]).sum(-1)
    stacked = slopes.flatten(2, 3)
    products = (stacked @ stacked.mT).view(*gradient.shape, *gradient.shape[2:])
    return Quadratic(gradient, products.mul_(precision[:, :, None, :, None]))


def noise_level(frames: Tensor) -> Tensor:
    """The standard deviation of white noise, from differences that cancel straight edges. Masked parts don't count."""
    roughness = frames.diff(n=2, dim=1).diff(n=2, dim=2)[:, ::3, ::3].abs() / 6
    return roughness[roughness > 0].median().nan_to_num() / 0.6745


def normalised(grid: Grid, frames: Tensor) -> tuple[Tensor, Tensor]:
    """The frames for a grid to observe, with a mean magnitude of 1, and the noise in its pixels."""
    frames = frames / frames.abs().mean().clamp(min=1e-20)
    averaging = min(1, min(grid.task.pixel_mm) / grid.wanted_pixel_mm)
    return grid.antialiased(frames), (averaging * noise_level(frames)).clamp(min=1e-3)


def error_variance(signal: Tensor, slopes: Tensor, noise: Tensor) -> Tensor:
    """(row, column): what even aligned frames leave unexplained."""
    level, steepness = (values.flatten(2).norm(dim=2) ** 2 / signal[0, 0].numel() for values in (signal, slopes))
    return noise**2 + SIGNAL_ERROR**2 * level + EDGE_ERROR_MM**2 * steepness


class Similarity:
    def __init__(self, grid: Grid, window_mm: float, heart: Heart) -> None:
        self.grid, self._window_mm = grid, window_mm
        magnitudes = grid.task.frames.abs()
        self._images, self._noise = normalised(grid, (magnitudes + PEDESTAL * magnitudes.mean()).sqrt())
        nearness = heart.nearness(grid.shape, grid.cell_mm, HEART_RADIUS_MM)
        self.weights = 1 + (HEART_WEIGHT - 1) * nearness[..., None, None]

    def __call__(self, nodes: Tensor) -> Quadratic:
        return self.mixes(nodes).cost(self.weights)

    def mixes(self, nodes: Tensor) -> Mixes:
        signal, slopes = self.grid.observe(self._images, nodes)
        moments = signal @ signal.mT / signal.shape[-1]
        moments.diagonal(dim1=2, dim2=3).add_(error_variance(signal, slopes, self._noise)[..., None])
        return Mixes(signal, slopes, self.grid.pooled(moments, self._window_mm))
