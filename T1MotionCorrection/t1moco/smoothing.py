"""Separable linear filters as matrices, which are quicker than convolutions on images this small."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

_BLOCK_ROWS = 32


class Banded:
    """A matrix whose weights lie near its diagonal. On a CPU it is cut into blocks, which leave the zeros out."""

    def __init__(self, matrix: Tensor) -> None:
        self.matrix, self._blocks = matrix, [(slice(None), matrix)]
        if matrix.is_cpu and matrix.shape[1] > 2 * _BLOCK_ROWS:
            blocks = [(rows, rows.any(0).nonzero()[:, 0].tolist()) for rows in matrix.split(_BLOCK_ROWS)]
            self._blocks = [(band := slice(used[0], used[-1] + 1), rows[:, band].clone()) for rows, used in blocks]

    def along_x(self, images: Tensor) -> Tensor:
        return _joined([images[..., band] @ block.T for band, block in self._blocks], -1)

    def along_y(self, images: Tensor) -> Tensor:
        return _joined([block @ images[..., band, :] for band, block in self._blocks], -2)


def _joined(parts: list[Tensor], axis: int) -> Tensor:
    return torch.cat(parts, axis) if len(parts) > 1 else parts[0]


@lru_cache(maxsize=128)
def gaussian(size: int, sigma: float, device: torch.device, new_size: int | None = None) -> Banded:
    """(new size, size): blurs by `sigma` old pixels, and resamples onto new ones that cover the same length."""
    weights = (-0.5 * (_distances(size, new_size or size, device) / max(sigma, 0.1)) ** 2).softmax(1)
    weights = weights * (weights > 1e-5)  # denormal numbers would slow every later product
    return Banded(weights / weights.sum(1, keepdim=True))


def blur(images: Tensor, sigma_mm: float, pixel_mm: tuple[float, float], size: tuple[int, int] | None = None) -> Tensor:
    """Blurs (…, y, x) images, and resamples them to a smaller (y, x) `size` if there is one."""
    height, width = images.shape[-2:]
    new_height, new_width = size or (height, width)
    rows = gaussian(height, sigma_mm / pixel_mm[1], images.device, new_height).along_y(images)
    return gaussian(width, sigma_mm / pixel_mm[0], images.device, new_width).along_x(rows)


def filter_leading(values: Tensor, along_y: Tensor, along_x: Tensor) -> Tensor:
    """Applies two square matrices to the first two axes of (y, x, …) values."""
    rows = (along_y @ values.flatten(1)).view(len(along_y), len(along_x), -1)
    return (along_x @ rows).view(values.shape)


def interpolate(images: Tensor, size: Sequence[int]) -> Tensor:
    """Resizes (…, y, x) with Catmull-Rom cubics. Torch's own bicubic would ripple an even stretch."""
    y, x = (_cubic(old, new, images.device) for old, new in zip(images.shape[-2:], size, strict=True))
    return y.along_y(x.along_x(images))


@lru_cache(maxsize=64)
def _cubic(size: int, new_size: int, device: torch.device) -> Banded:
    t = _distances(size, new_size, device).abs()
    weights = torch.where(t < 1, (1.5 * t - 2.5) * t**2 + 1, (0.5 - 0.5 * t) * (t - 2) ** 2) * (t < 2)
    return Banded(weights / weights.sum(1, keepdim=True))


def _distances(size: int, new_size: int, device: torch.device) -> Tensor:
    centres = (torch.arange(new_size, device=device) + 0.5) * (size / new_size) - 0.5
    return centres[:, None] - torch.arange(size, device=device)
