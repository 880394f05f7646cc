"""The values of the myocardium, its segments, the septum, the blood pool and drawn regions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from t1moco.analysis import regions, segments
from t1moco.analysis.choices import Choices
from t1moco.analysis.clues import Clues
from t1moco.analysis.landmarks import Landmarks, find_landmarks
from t1moco.analysis.polar import Ring
from t1moco.analysis.purity import pure_wall
from t1moco.errors import InputError
from t1moco.geometry import Geometry

WALL, SEPTUM, BLOOD = "myocardium", "septum", "blood pool"
_LARGEST_MIXED_SHARE = 0.4


@dataclass(frozen=True)
class Statistics:
    """Of a region's valid pixels; NaN where it has too few."""

    mean: float
    sd: float
    median: float
    pixels: int
    invalid_pixels: int


@dataclass(frozen=True)
class Measurement:
    """One row of the table: a region or segment, in the map's unit."""

    region: str
    statistics: Statistics
    slice: int | None = None
    """From 0; None for all slices together."""
    segment: int | None = None
    """The AHA number, 1 to 16."""
    versus_range: str | None = None
    """`below`, `within` or `above` the site's reference range, which applies to all but the blood pool."""
    uncertainty: float = np.nan
    """The standard error of the mean, where the row belongs to a `Map`."""
    slices: tuple[int, ...] = ()
    """Those that hold its pixels, where the row belongs to a `Map`."""
    mixed: bool = False
    """Too little of it is pure wall: blood or fat shifts its value."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Which pixels count for what. Arrays are (slice, y, x)."""

    masks: Mapping[str, np.ndarray]
    """WALL, SEPTUM and BLOOD, then the drawn regions."""
    segments: np.ndarray
    """Each wall pixel's AHA number, before the border offset; 0 elsewhere."""
    landmarks: Mapping[int, Landmarks]
    """For the slices that show a wall around a cavity."""
    choices: Choices
    mixed: np.ndarray
    """Those of WALL's pixels that are mixed with blood or fat, and count for want of purer ones."""
    clues: Clues

    def is_mixed(self, mask: np.ndarray) -> bool:
        """Whether too little of a part of the wall is pure."""
        return bool(np.count_nonzero(self.mixed & mask) > _LARGEST_MIXED_SHARE * np.count_nonzero(mask))

    def segment_mask(self, number: int) -> np.ndarray:
        """The segment's measured pixels."""
        return self.masks[WALL] & (self.segments == number)

    def mask_of(self, row: Measurement) -> np.ndarray:
        """The pixels of a row's region or segment, in all slices."""
        return self.segment_mask(row.segment) if row.segment else self.masks[row.region]


@dataclass(frozen=True, eq=False)
class Measurements:
    """The table of a map's values, with the pixels behind them."""

    rows: tuple[Measurement, ...]
    layout: Layout

    def of(self, region: str, slice_index: int | None = None) -> Statistics | None:
        """A region's values in one slice, counted from 0, or by default in all slices together."""
        return next((row.statistics for row in self.rows if (row.region, row.slice) == (region, slice_index)), None)

    @property
    def segment_means(self) -> dict[int, float]:
        """By AHA number."""
        return {row.segment: row.statistics.mean for row in self.rows if row.segment and row.statistics.pixels}


def measure(
    t1: np.ndarray, labels: np.ndarray | None, geometry: Geometry, choices: Choices | None = None
) -> Measurements:
    """Measures a (slice, y, x) T1 map, NaN where it is invalid, within labels of the same shape."""
    return tabulate(t1, lay_out(t1, labels, geometry, choices or Choices()))


def statistics(values: np.ndarray, mask: np.ndarray) -> Statistics:
    """Of the values within a mask of the same shape."""
    inside = values[mask.astype(bool, copy=False)].astype(np.float64)
    valid = inside[np.isfinite(inside)]
    mean, median = (float(valid.mean()), float(np.median(valid))) if valid.size else (np.nan, np.nan)
    sd = float(valid.std(ddof=1)) if valid.size > 1 else np.nan
    return Statistics(mean, sd, median, valid.size, inside.size - valid.size)


def lay_out(
    t1: np.ndarray, labels: np.ndarray | None, geometry: Geometry, choices: Choices, clues: Clues | None = None
) -> Layout:
    labels = np.zeros(t1.shape, np.uint8) if labels is None else labels
    if labels.shape != t1.shape:
        raise InputError(f"the labels have the shape {labels.shape}, and the map {t1.shape}")
    choices.check_fit(t1.shape)
    for name in {WALL, SEPTUM, BLOOD, *(segment.name for segment in segments.SEGMENTS)} & set(choices.regions):
        raise InputError(f"the name {name!r} is taken; give the drawn region another")
    pixel_mm, clues = geometry.pixel_mm, clues or Clues()
    wall = np.stack([regions.inner_wall(each, pixel_mm, choices.offset_percent) for each in labels])
    blood = np.stack([regions.blood_pool(*pair, pixel_mm) for pair in zip(t1, labels, strict=True)])
    rings = {k: ring for k, each in enumerate(labels) if (ring := Ring.find(each, pixel_mm))}
    landmarks = find_landmarks(t1, rings, blood, geometry, choices, clues)
    numbers, septum, mixed = np.zeros(t1.shape, np.uint8), np.zeros(t1.shape, bool), np.zeros(t1.shape, bool)
    for k, ring in rings.items():
        numbers[k], septum[k] = segments.divide(ring, landmarks[k]), segments.septum(ring, landmarks[k])
        if clues.pure_wall and choices.offset_percent:
            r2 = None if clues.r2 is None else clues.r2[k]
            wall[k], mixed[k] = pure_wall(t1[k], r2, ring, choices.offset_percent)
    drawn = {name: mask.astype(bool) for name, mask in choices.regions.items()}
    return Layout({WALL: wall, SEPTUM: septum & wall, BLOOD: blood} | drawn, numbers, landmarks, choices, mixed, clues)


def tabulate(values: np.ndarray, layout: Layout) -> Measurements:
    """Measures any map on the layout's grid. Slices and segments are pooled pixel by pixel."""
    rows = []
    for name, mask in layout.masks.items():
        if mask.any():
            rows.append(Measurement(name, statistics(values, mask)))
        if len(mask) > 1:
            rows += [Measurement(name, statistics(values[k], each), k) for k, each in enumerate(mask) if each.any()]
    for segment in segments.SEGMENTS:
        if (layout.segments == segment.number).any():
            mask = layout.segment_mask(segment.number)
            found = statistics(values, mask)
            rows.append(Measurement(segment.name, found, segment=segment.number, mixed=layout.is_mixed(mask)))
    return Measurements(tuple(_judged(row, layout.choices.reference_range) for row in rows), layout)


def _judged(row: Measurement, normal: tuple[float, float] | None) -> Measurement:
    if normal is None or row.region == BLOOD or not row.statistics.pixels:
        return row
    mean = row.statistics.mean
    return replace(row, versus_range="below" if mean < normal[0] else "above" if mean > normal[1] else "within")
