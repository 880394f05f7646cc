"""What a map can show, and what motion correction and the fit produce."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from t1moco.faults import Fault
from t1moco.series import Series
from t1moco.settings import Settings

POOL, MYOCARDIUM = 1, 2
"""The labels of the left ventricle's blood pool and wall."""


@dataclass(frozen=True)
class Quantity:
    """What a map shows, and how it is written down."""

    stem: str
    name: str
    unit: str
    """In UCUM."""
    code: tuple[str, str, str]
    """DICOM's value, scheme and meaning. Those that DICOM lacks are in a private scheme."""
    step: float
    """What one stored unit is worth in a 16-bit image."""
    top: float
    """Where the colour scale ends."""
    decimals: int = 0

    @property
    def heading(self) -> str:
        """Its name with its unit."""
        return self.name if self.unit == "1" else f"{self.name} ({self.unit})"

    def text(self, value: float) -> str:
        """The value as reports print it; a dash for NaN."""
        return "–" if value != value else f"{value:.{self.decimals}f}"

    def error_text(self, uncertainty: float) -> str:
        """Never 0, which would read as exact."""
        return self.text(max(uncertainty, 10**-self.decimals))


PRIVATE_SCHEME = "99T1MOCO"
T1 = Quantity("t1", "T1", "ms", ("113063", "DCM", "T1"), 1, 2000)
T2 = Quantity("t2", "T2", "ms", ("113065", "DCM", "T2"), 0.1, 120, 1)
T1_SD = Quantity("t1_sd", "T1 SD", "ms", ("T1SD", PRIVATE_SCHEME, "Standard deviation of the T1 fit"), 1, 200)
R2 = Quantity("r2", "R2", "1", ("126220", "DCM", "R2-Coefficient"), 0.0001, 1, 3)
ECV = Quantity("ecv", "ECV", "%", ("ECV", PRIVATE_SCHEME, "Extracellular volume fraction"), 0.01, 80, 1)
PARTITION = Quantity("partition", "Partition", "1", ("LAMBDA", PRIVATE_SCHEME, "Partition coefficient"), 0.0001, 1.4, 3)
QUANTITIES = {quantity.name: quantity for quantity in (T1, T2, ECV, PARTITION)}
"""Those that are measured, by name."""


class Parameter(StrEnum):
    """What a study reports: a quantity and, for T1, whether before or after contrast."""

    quantity: Quantity
    label: str
    window: tuple[float, float]
    """Where a map's colours begin and end by default."""
    segment_window: tuple[float, float]
    """The same for the bullseye, which shows myocardium alone."""

    def __new__(cls, key: str, *facts: object) -> "Parameter":
        member = str.__new__(cls, key)
        member._value_ = key
        vars(member).update(zip(("quantity", "label", "window", "segment_window"), facts, strict=True))
        return member

    T1_NATIVE = "t1_native", T1, "Native T1", (400, 2000), (800, 1600)
    T1_POST = "t1_post", T1, "Post-contrast T1", (200, 1000), (300, 700)
    ECV = "ecv", ECV, "ECV", (0, 80), (20, 60)
    PARTITION = "partition", PARTITION, "Partition coefficient", (0, 1.4), (0.3, 1.1)
    T2 = "t2", T2, "T2", (20, 120), (35, 75)

    @property
    def heading(self) -> str:
        """Its label with its unit."""
        return self.label + self.quantity.heading.removeprefix(self.quantity.name)


@dataclass(frozen=True, eq=False)
class Maps:
    """The fit of S(t) = a − b·exp(−t / t1_star) at each pixel: (slice, y, x), float32, NaN where it is invalid."""

    t1: np.ndarray
    t1_star: np.ndarray
    t1_sd: np.ndarray
    r2: np.ndarray
    a: np.ndarray
    b: np.ndarray


@dataclass(frozen=True, eq=False)
class Correction:
    """A corrected and fitted series, on the input's grid and in its frame order."""

    series: Series
    settings: Settings
    """As used: the device, every slice's reference, the factor and the frames left out unasked are filled in."""
    model: str
    """The signal model, in words for the report."""
    displacement: np.ndarray
    """(slice, frame, 2, y, x), pixels along x and y: corrected(p) = frame(p + d(p))."""
    jacobian: np.ndarray
    """(slice, frame, y, x)"""
    corrected: np.ndarray
    """(slice, frame, y, x)"""
    maps: Maps
    uncorrected_t1: np.ndarray
    """(slice, y, x): T1 with no motion correction."""
    generated: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Further images that the method made, (slice, frame, y, x), by file stem."""
    faults: Mapping[int, tuple[Fault, ...]] = field(default_factory=dict)
    """By slice, what is wrong with its frames."""
    t1_with_left_out: np.ndarray | None = None
    """(slice, y, x): T1 with the frames that were left out unasked, if there are any."""
