"""The facts of an acquisition that bear on T1."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

import numpy as np

_SHORTEST_NATIVE_BLOOD_MS, _SHORTEST_NORMAL_WALL_MS = 1000.0, 750.0
WITHIN_A_BEAT_MS = 330.0
NO_PULSE_MS = 20000.0
"""A time from here on marks a frame that followed no preparation pulse."""


class Contrast(StrEnum):
    """Whether a scan was made before or after a contrast agent."""

    NATIVE = "native"
    POST = "post-contrast"

    @classmethod
    def of_blood(cls, t1_ms: float) -> "Contrast":
        """Blood decides, since scanners often note the agent on every series of a study, or on none."""
        return cls.POST if t1_ms < _SHORTEST_NATIVE_BLOOD_MS else cls.NATIVE

    @classmethod
    def of_normal_wall(cls, t1_ms: float) -> "Contrast":
        """Which kind of map a typed normal range is meant for."""
        return cls.POST if t1_ms < _SHORTEST_NORMAL_WALL_MS else cls.NATIVE


@dataclass(frozen=True)
class Acquisition:
    """What is not known is None."""

    field_strength_t: float | None = None
    scanner: str | None = None
    """Its maker and model."""
    heart_rate_bpm: float | None = None
    scheme: tuple[int, ...] | None = None
    """The number of frames after each inversion, largest first: (5, 3) for MOLLI 5(3)3."""
    acquired_at: datetime | None = None
    injected_at: datetime | None = None
    """When the contrast agent was given."""

    @classmethod
    def of(cls, header: Any, look_locker_times_ms: np.ndarray | None = None) -> "Acquisition":
        """From a DICOM header or an empty mapping, and one slice's times if they follow the heartbeats."""
        beats = [] if look_locker_times_ms is None else _heartbeats(look_locker_times_ms)
        interval_ms = (beats[-1][0] - beats[0][0]) / (len(beats) - 1) if beats else _number(header, "NominalInterval")
        date = header.get("AcquisitionDate") or header.get("StudyDate")
        makers = (str(header.get(keyword) or "") for keyword in ("Manufacturer", "ManufacturerModelName"))
        tesla = _number(header, "MagneticFieldStrength")
        return cls(
            field_strength_t=tesla / 1e4 if tesla and tesla > 100 else tesla,  # some scanners write gauss
            scanner=" ".join(makers).strip() or None,
            heart_rate_bpm=60000 / interval_ms if interval_ms else _number(header, "HeartRate"),
            scheme=tuple(sum(len(beat) > i for beat in beats) for i in range(len(beats[0]))) if beats else None,
            acquired_at=_moment(date, header.get("AcquisitionTime"))
            or _moment("", header.get("FrameAcquisitionDateTime") or header.get("AcquisitionDateTime")),
            injected_at=_moment(date, header.get("ContrastBolusStartTime")),
        )

    @property
    def contrast_delay_min(self) -> float | None:
        """From the injection to this scan, if it came later."""
        if not (self.acquired_at and self.injected_at) or self.acquired_at <= self.injected_at:
            return None
        return (self.acquired_at - self.injected_at).total_seconds() / 60


def _heartbeats(times_ms: np.ndarray) -> list[np.ndarray]:
    """The times, grouped by the number of heartbeats since their inversion. Empty if that is unclear."""
    ordered = np.sort(times_ms).astype(float)
    beats = np.split(ordered, np.flatnonzero(np.diff(ordered) > WITHIN_A_BEAT_MS) + 1)
    return beats if len(beats) > 2 and (np.diff([len(beat) for beat in beats]) <= 0).all() else []


def _number(header: Any, keyword: str) -> float | None:
    with suppress(TypeError, ValueError):
        return float(header.get(keyword)) or None
    return None


def _moment(date: object, time: object) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(f"{date}{time}".ljust(14, "0")[:14], "%Y%m%d%H%M%S") if time else None
    return None
