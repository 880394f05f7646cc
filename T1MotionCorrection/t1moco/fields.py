"""Displacement fields: (n, 2, y, x) in pixels along x and y, with warped(p) = image(p + d(p))."""

import torch
from torch import Tensor
from torch.nn import functional

_CACHED_VALUES = 2**19


def pixel_grid(height: int, width: int, device: torch.device) -> Tensor:
    """(2, y, x): each pixel's own x and y."""
    x, y = (torch.arange(size, device=device, dtype=torch.float32) for size in (width, height))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))


def sample(images: Tensor, points: Tensor, mode: str = "bilinear", outside: str = "border") -> Tensor:
    """Reads (n, channel, y, x) images at (n, 2, y', x') pixel positions."""
    height, width = images.shape[-2:]
    grid = torch.stack([(points[:, 0] + 0.5) * (2 / width) - 1, (points[:, 1] + 0.5) * (2 / height) - 1], -1)
    return functional.grid_sample(images, grid, mode=mode, padding_mode=outside, align_corners=False)


def warp(images: Tensor, fields: Tensor, mode: str = "bilinear") -> Tensor:
    """Moves (n, channel, y, x) images."""
    return sample(images, fields + pixel_grid(fields.shape[-2], fields.shape[-1], fields.device), mode)


def compose(first: Tensor, second: Tensor) -> Tensor:
    """The one field that does what warping by `first` and then by `second` does."""
    return second + warp(first, second)


def invert(fields: Tensor, steps: int = 8) -> Tensor:
    """By fixed-point iteration, which converges while no part is stretched to twice its size."""
    inverse = -fields
    for _ in range(steps):
        inverse = -warp(fields, inverse)
    return inverse


def resize(fields: Tensor, height: int, width: int) -> Tensor:
    """The same motion on a grid of other pixels that covers the same area."""
    scaled = torch.stack([fields[:, 0] * (width / fields.shape[-1]), fields[:, 1] * (height / fields.shape[-2])], 1)
    return functional.interpolate(scaled, (height, width), mode="bilinear")


def jacobian(fields: Tensor) -> Tensor:
    """(n, y, x): the determinant of the gradient of p + d(p). A field folds where it is 0 or less."""
    if fields.is_cpu and len(fields) > 1 and fields.numel() > _CACHED_VALUES:
        return torch.cat([jacobian(field) for field in fields.split(1)])
    along_y, along_x = (_over_two_pixels(fields, axis) for axis in (-2, -1))
    return ((2 + along_x[:, 0]) * (2 + along_y[:, 1])).addcmul_(along_y[:, 0], along_x[:, 1], value=-1).div_(4)


def _over_two_pixels(fields: Tensor, axis: int) -> Tensor:
    """Twice `torch.gradient`, in half its time."""
    size = fields.shape[axis]
    first, last = (2 * fields.narrow(axis, start, 2).diff(dim=axis) for start in (0, size - 2))
    return torch.cat([first, fields.narrow(axis, 2, size - 2) - fields.narrow(axis, 0, size - 2), last], axis)
