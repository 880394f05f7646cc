"""Applies the final fields: removes their folds, and resamples the raw frames, once."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from t1moco.fields import jacobian, pixel_grid
from t1moco.smoothing import Banded, blur

_SMALLEST_JACOBIAN = 0.05


def resample(frames: Tensor, fields: Tensor) -> Tensor:
    """Moves (frame, y, x) by cubic B-spline interpolation. A frame with a zero field comes back bit for bit."""
    moving = fields.flatten(1).any(1).tolist()
    if not any(moving):
        return frames
    height, width = frames.shape[-2:]
    y, x = (_prefilter(size, frames.device, frames.dtype) for size in (height, width))
    coefficients, grid = y.along_y(x.along_x(frames)), pixel_grid(height, width, frames.device)
    return torch.stack(
        [_spline(coefficients[i], fields[i] + grid) if moves else frames[i] for i, moves in enumerate(moving)]
    )


def in_view(fields: Tensor) -> Tensor:
    """(y, x): where every frame has a sample of its own, and not a copy of its border."""
    height, width = fields.shape[-2:]
    grid = pixel_grid(height, width, fields.device)
    last = fields.new_tensor([width - 1, height - 1])[:, None, None]
    return ((grid + fields.amin(0) >= -0.5) & (grid + fields.amax(0) <= last + 0.5)).all(0)


@lru_cache(maxsize=8)
def _prefilter(size: int, device: torch.device, dtype: torch.dtype) -> Banded:
    """The matrix from samples to spline coefficients, with the border continued."""
    neighbours = torch.ones(size - 1, dtype=torch.float64)
    spline = 4 * torch.eye(size, dtype=torch.float64) + neighbours.diag(1) + neighbours.diag(-1)
    spline[0, 0] = spline[-1, -1] = 5
    inverse = torch.linalg.inv(spline / 6)
    return Banded(inverse.where(inverse.abs() > 1e-8, 0).to(device, dtype))


def _spline(coefficients: Tensor, points: Tensor) -> Tensor:
    """Each pair of the four taps along an axis is one linear lookup between them (Sigg and Hadwiger, 2005)."""
    whole = points.floor()
    t = points - whole
    outer_left, outer_right = (1 - t).pow_(3).div_(6), t.pow(3).div_(6)
    inner_left = outer_right.mul(3).addcmul_(t, t, value=-1).add_(2 / 3)
    left = outer_left.add_(inner_left)
    right = 1 - left
    scale = 2 / points.new_tensor(coefficients.shape[::-1])[:, None, None]
    taps = torch.stack([whole.addcdiv(inner_left, left).sub_(0.5), whole.addcdiv_(outer_right, right).add_(1.5)])
    x, y = taps.mul_(scale).sub_(1).unbind(1)
    # Complex numbers are the quickest way to interleave x and y.
    lookups = torch.view_as_real(torch.complex(x, y[:, None])).flatten(0, 2)[None]
    seen = functional.grid_sample(coefficients[None, None], lookups, padding_mode="border", align_corners=False)
    corners = seen.view(2, 2, *t.shape[1:])
    rows = corners[:, 0].lerp(corners[:, 1], right[0])
    return rows[0].lerp(rows[1], right[1])


def unfold(fields: Tensor) -> tuple[Tensor, Tensor]:
    """Smooths each field around the places where it folds, ever more widely, and leaves the rest alone.

    Gives the fields and their Jacobian.
    """
    sigma = 1.5
    while (determinants := jacobian(fields)).amin() < _SMALLEST_JACOBIAN:
        folds = determinants < _SMALLEST_JACOBIAN
        folding = folds.flatten(1).any(1)
        near = (blur(folds[folding, None].float(), sigma, (1, 1)) * 10 * sigma**2).clamp(max=1)
        fields = fields.index_put((folding,), torch.lerp(fields[folding], blur(fields[folding], sigma, (1, 1)), near))
        sigma *= 1.25
    return fields, determinants
