"""Angles about the cavity's centre: degrees in real space, from the x axis towards y, so clockwise on screen."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from t1moco.analysis.choices import Point
from t1moco.analysis.regions import PixelSize, cavity
from t1moco.maps import MYOCARDIUM


def turn(start: float, end: float) -> float:
    """The shorter way from one angle to another, from −180 to 180."""
    return (end - start + 180) % 360 - 180


@dataclass(frozen=True, eq=False)
class Ring:
    """One slice's left ventricle."""

    wall: np.ndarray
    whole: np.ndarray
    """The wall and the cavity."""
    centre: Point
    pixel_mm: PixelSize

    @classmethod
    def find(cls, labels: np.ndarray, pixel_mm: PixelSize) -> "Ring | None":
        wall, inside = labels == MYOCARDIUM, cavity(labels)
        if not (wall.any() and inside.any()):
            return None
        y, x = np.mean(np.divmod(np.flatnonzero(inside), inside.shape[1]), 1)
        return cls(wall, wall | inside, (float(x), float(y)), pixel_mm)

    @property
    def pool(self) -> np.ndarray:
        return self.whole & ~self.wall

    @property
    def radius_mm(self) -> float:
        return float(np.sqrt(self.whole.sum() * np.prod(self.pixel_mm) / np.pi))

    @property
    def elongation(self) -> float:
        """Length over width."""
        least, most = np.linalg.eigvalsh(np.cov((np.argwhere(self.whole) * self.pixel_mm[::-1]).T))
        return float(np.sqrt(most / max(least, 1e-6)))

    def angles(self, mask: np.ndarray) -> np.ndarray:
        """Of each of the mask's pixels."""
        y, x = np.divmod(np.flatnonzero(mask), mask.shape[1])
        return self._angles(x, y)

    def angle(self, point: Point) -> float:
        return float(self._angles(*np.array(point)))

    def point(self, angle: float) -> Point:
        """On the wall's outer border."""
        step = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))]) / self.pixel_mm
        ray = self.centre + np.arange(0, 2 * self.radius_mm, 0.25)[:, None] * step
        inside = ndimage.map_coordinates(self.whole, ray.T[::-1], order=0)
        x, y = ray[np.flatnonzero(inside).max(initial=0)]
        return float(x), float(y)

    def _angles(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.degrees(np.arctan2((y - self.centre[1]) * self.pixel_mm[1], (x - self.centre[0]) * self.pixel_mm[0]))
