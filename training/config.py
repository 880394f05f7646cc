"""What a training run is told. A TOML file or the command line may set any field."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

from t1moco.errors import InputError


@dataclass(frozen=True)
class Config:
    model: str
    anatomy: Path
    """A folder of labelled cine slices, or the file that `python -m training.prepare` made of one."""
    out: Path = Path("runs")
    """Gets the weights, the checkpoint and the curves. Networks that this model builds on are taken from here first."""
    start_from: Path | None = None
    """A folder of weights to fine-tune, by recipes/tuning.toml. Without it, training starts from random values."""
    steps: int = 5000
    minutes: float = float("inf")
    """Ends the schedule sooner, if `steps` would take longer."""
    series: int = 16
    """In each step."""
    size: int = 128
    """Pixels across a training image, a multiple of 16."""
    crop: int = 0
    """If above 0, RegN learns from only so many pixels across the middle of AffN's output. A multiple of 16."""
    optimiser: str = "muon"
    """`muon` or `adam`."""
    learning_rate: float = 3e-3
    seed: int = 0
    device: str = "auto"
    mixed_precision: bool = True
    validations: int = 10
    """Each also saves a checkpoint."""
    draw_ahead: int = 1
    """Steps whose series are simulated in one go, which spares a GPU many small launches and takes more memory."""
    echoes: int = 1
    """Steps that learn from each simulated batch, each in another orientation. Simulating is slow on a CPU."""
    cuda_graph: bool = True
    """Replays each step as one CUDA graph, where the model allows it and there are no `scans`."""

    scans: Path | None = None
    """A folder of a site's own scans, or T1Dataset210.mat."""
    scan_share: float = 0.5
    """The share of steps that learn from `scans` and not from the simulator."""
    hide_labels: bool = False
    """Shows the labels of only the most recovered frame of a simulated series, as if a site had outlined that alone."""

    # Loss weights: 0 switches a term off.
    ncc: float = 1.1
    mi: float = 4.0
    ngf: float = 3.3
    mind: float = 8.3
    mse: float = 0.0
    """VoxelMorph's loss for images of one contrast."""
    round_trip: float = 1.0
    folding: float = 1000.0
    smoothness: float = 8.0
    weak_dice: float = 1.0
    true_fields: float = 30.0
    supervised_dice: float = 1.0
    propagated_dice: float = 0.3
    reconstruction: float = 2.0
    perceptual: float = 0.03
    anatomy_similarity: float = 0.02
    capacity: float = 1e-8

    # Modules
    affine: bool = True
    attention: bool = True
    projector: bool = True
    classes: int = 3
    """Of DisQ's anatomy."""
    one_hot: bool = True
    """False lets DisQ's classes share a pixel."""
    contrast_values: int = 2
    encoder_width: int = 16
    """Of the first level of DisQ's anatomy encoder."""
    generator_levels: int = 4
    """Of DisQ's generator, up to 4. With fewer it sees less far, and so cannot redraw the anatomy."""
    cosine_anatomy: bool = True
    """False compares anatomies by their mean absolute difference, as the DisQ paper's baseline does."""
    vgg: Path | None = None
    """A local copy of the weights of timm/vgg16.tv_in1k, in place of the download."""

    chosen: frozenset[str] = frozenset()
    """Not a setting: the names of those that the user gave, which a recipe or starting weights must not overrule."""

    def __post_init__(self) -> None:
        sizes = ("draw_ahead", "echoes", "classes", "contrast_values", "encoder_width", "generator_levels")
        for name in ("steps", "minutes", "series", "size", "learning_rate", "validations", *sizes):
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be above 0, not {getattr(self, name)}")
        if self.size % 16 or self.size < 32:
            raise InputError(f"size must be a multiple of 16 and at least 32, not {self.size}")
        if self.crop % 16 or not 0 <= self.crop <= self.size:
            raise InputError(f"crop must be a multiple of 16 from 0 to size, not {self.crop}")
        if self.optimiser not in ("muon", "adam"):
            raise InputError(f"optimiser must be muon or adam, not {self.optimiser!r}")


TYPES: dict[str, Any] = {field.name: (*get_args(field.type), field.type)[0] for field in fields(Config)}
del TYPES["chosen"]


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return typed(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except (ValueError, OSError) as error:
        raise InputError(f"{file}: {error}") from error


def typed(values: Mapping[str, Any]) -> dict[str, Any]:
    accepted = {Path: (str,), float: (int, float)}
    for name, value in values.items():
        if name not in TYPES:
            raise InputError(f"there is no setting {name!r}")
        if type(value) not in accepted.get(TYPES[name], (TYPES[name],)):
            raise InputError(f"{name} must be of type {TYPES[name].__name__}, not {value!r}")
    return {name: TYPES[name](value) for name, value in values.items()}
