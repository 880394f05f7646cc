"""Both papers' ablations. Each variant is a file of settings here, which overrides its models' recipes."""

from pathlib import Path
from typing import Any

from training.config import read_toml
from training.loop import train_together
from training.recipes import configure

VARIANTS = {
    "regn": ("wls", "ncc", "mi", "ngf", "mind", "no-affn", "no-segn", "no-cbam", "no-bloc"),
    "disq": ("disq", "dis", "dis-anatomy", "dis-projector", "papers-code"),
}
_BUDGETS: dict[str, dict[str, Any]] = {
    "regn": {"steps": 300, "series": 2, "crop": 64},
    "disq": {"steps": 200, "series": 2, "size": 64},
}
"""Small enough for a CPU."""


def ablate(model: str, seed: int, out: Path, **chosen: Any) -> None:
    """Trains every variant of a model from the same batches, each into `out`/VARIANT/SEED."""
    common = _BUDGETS[model] | {"seed": seed, "validations": 2, "draw_ahead": 2, "mixed_precision": False} | chosen
    files = {variant: read_toml(Path(__file__).with_name(f"{variant}.toml")) for variant in VARIANTS[model]}
    train_together(
        [configure(model, **common | own | {"out": out / variant / str(seed)}) for variant, own in files.items()]
    )
