"""The working grid of one level: small square cells of pixels, each with one displacement for every frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from t1moco.fields import pixel_grid
from t1moco.motion.task import Task
from t1moco.smoothing import blur, filter_leading, gaussian, interpolate

ANTIALIAS_PIXELS = 0.4


@dataclass(frozen=True, eq=False)
class Grid:
    """Covers a slice exactly. Its "nodes" are displacements (row, column, axis, frame) in mm, one at each cell."""

    task: Task
    wanted_pixel_mm: float
    cell_pixels: int

    @cached_property
    def extent_mm(self) -> tuple[float, float]:
        """Along x and y."""
        height, width = self.task.frames.shape[-2:]
        return width * self.task.pixel_mm[0], height * self.task.pixel_mm[1]

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of cells."""
        columns, rows = (max(2, round(mm / (self.wanted_pixel_mm * self.cell_pixels))) for mm in self.extent_mm)
        return rows, columns

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns of pixels."""
        return self.shape[0] * self.cell_pixels, self.shape[1] * self.cell_pixels

    @property
    def cell_mm(self) -> tuple[float, float]:
        return self.extent_mm[0] / self.shape[1], self.extent_mm[1] / self.shape[0]

    @property
    def device(self) -> torch.device:
        return self.task.frames.device

    def antialiased(self, images: Tensor) -> Tensor:
        """(frame, y, x) images with no more detail than this grid can hold."""
        sigma_mm = ANTIALIAS_PIXELS * max(self.wanted_pixel_mm**2 - min(self.task.pixel_mm) ** 2, 0) ** 0.5
        height, width = (min(old, 2 * new) for old, new in zip(images.shape[-2:], self.size, strict=True))
        return blur(images, sigma_mm, self.task.pixel_mm, (height, width))

    def observe(self, images: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """The moved images (row, column, frame, pixel), and their slopes per mm (row, column, axis, frame, pixel)."""
        half_extent = nodes.new_tensor(self.extent_mm)[:, None, None] / 2
        points = interpolate(nodes.permute(3, 2, 0, 1) / half_extent, self.size) + self._unmoved
        moved = functional.grid_sample(
            images[:, None], points.permute(0, 2, 3, 1), padding_mode="border", align_corners=False
        )[:, 0]
        slopes = torch.gradient(moved, spacing=[mm / self.cell_pixels for mm in self.cell_mm], dim=(2, 1))
        return self._by_cell(moved), self._by_cell(torch.cat(slopes)).unflatten(2, (2, -1))

    def pooled(self, values: Tensor, sigma_mm: float) -> Tensor:
        """The Gaussian mean of (row, column, …) values around each cell."""
        along_y = gaussian(self.shape[0], sigma_mm / self.cell_mm[1], self.device).matrix
        along_x = gaussian(self.shape[1], sigma_mm / self.cell_mm[0], self.device).matrix
        return filter_leading(values, along_y, along_x)

    def to_nodes(self, fields: Tensor) -> Tensor:
        """From (frame, 2, y, x) fields in their own pixels, of any size, that cover the slice."""
        coarse = interpolate(fields, self.shape)
        return (coarse * self._pixel_mm(*fields.shape[-2:])).permute(2, 3, 1, 0).contiguous()

    def to_fields(self, nodes: Tensor, size: Sequence[int]) -> Tensor:
        """To (frame, 2, y, x) fields of a (y, x) size, in their own pixels."""
        return interpolate(nodes.permute(3, 2, 0, 1) / self._pixel_mm(*size), size)

    def _pixel_mm(self, height: int, width: int) -> Tensor:
        return torch.tensor([self.extent_mm[0] / width, self.extent_mm[1] / height], device=self.device)[:, None, None]

    @cached_property
    def _unmoved(self) -> Tensor:
        """(2, y, x): the pixels' centres, on a slice that runs from -1 to 1."""
        height, width = self.size
        sizes = torch.tensor([width, height], device=self.device)[:, None, None]
        return (2 * pixel_grid(height, width, self.device) + 1) / sizes - 1

    def _by_cell(self, images: Tensor) -> Tensor:
        (rows, columns), side = self.shape, self.cell_pixels
        return images.view(-1, rows, side, columns, side).permute(1, 3, 0, 2, 4).reshape(rows, columns, -1, side**2)
