"""Weights on disk: one safetensors file a network, with its constructor's options in the header."""

import hashlib
import json
import re
import threading
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import safetensors
import torch
from safetensors.torch import load, save
from torch import nn

from t1moco.errors import InputError
from t1moco.networks.blocks import for_inference
from t1moco.networks.disq import DisQ
from t1moco.networks.ringn import RingN
from t1moco.networks.rsmoco import AffN, RegN, SegN, VoxelMorph
from t1moco.networks.seriesn import SeriesN
from t1moco.staging import staged_file

BUNDLED = Path(__file__).parents[1] / "weights"
FORMAT_VERSION = "1"
_READING = threading.Lock()  # slices side by side would each read the file
DESIGNS: dict[str, type[nn.Module]] = {
    "affn": AffN,
    "regn": RegN,
    "segn": SegN,
    "voxelmorph": VoxelMorph,
    "disq": DisQ,
    "disq-morph": VoxelMorph,
    "seriesn": SeriesN,
    "ringn": RingN,
}


def find(name: str, folder: Path | None = None) -> Path:
    """A site's own file if its folder has one of that name, or else the bundled one."""
    if folder is not None:
        own = {design: Path(folder, f"{design}.safetensors") for design in DESIGNS}
        if not any(file.is_file() for file in own.values()):
            raise InputError(f"{folder}: holds none of {', '.join(file.name for file in own.values())}")
        if own[name].is_file():
            return own[name]
    return BUNDLED / f"{name}.safetensors"


def read(name: str, file: Path) -> tuple[nn.Module, dict[str, Any]]:
    """The network in float32, and the options that it was built with."""
    try:
        with safetensors.safe_open(file, "pt") as opened:
            header = opened.metadata() or {}
        if header["format_version"] != FORMAT_VERSION:
            raise ValueError(
                f"their format version is {header['format_version']}, and this release reads {FORMAT_VERSION}"
            )
        state = load(file.read_bytes())
        if _digest(state) != header["sha256"]:
            raise ValueError("their checksum is wrong")
        options = json.loads(header["options"])
        network = DESIGNS[name](**options)
        network.load_state_dict(state)
    except (OSError, KeyError, TypeError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"{file}: cannot be used as {name} weights: {str(error).splitlines()[0]}") from error
    return network, options


def write(file: Path, network: nn.Module, options: Mapping[str, Any]) -> None:
    """In half precision, except the small vectors, among which are variances too large for it."""
    state = {k: (v.half() if v.ndim > 1 else v).cpu().contiguous() for k, v in network.state_dict().items()}
    header = {"format_version": FORMAT_VERSION, "options": json.dumps(dict(options)), "sha256": _digest(state)}
    with staged_file(file) as partial:
        partial.write_bytes(save(state, header))


def _digest(state: Mapping[str, torch.Tensor]) -> str:
    return hashlib.sha256(b"".join(state[key].numpy().tobytes() for key in sorted(state))).hexdigest()


class Networks:
    """Hands out trained networks, ready to run, and remembers which."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self.versions: dict[str, str] = {}

    def is_own(self, name: str) -> bool:
        """The site's folder has weights of that name."""
        return find(name, self._folder).parent != BUNDLED

    def get(self, name: str, device: torch.device) -> Any:
        file = find(name, self._folder)
        with _READING:
            network, digest = _ready(name, file, file.stat().st_mtime_ns, device)
        self.versions[name] = f"{'bundled' if file.parent == BUNDLED else 'own'} {digest[:12]}"
        return network


@lru_cache(maxsize=16)
def _ready(name: str, file: Path, _changed: int, device: torch.device) -> tuple[nn.Module, str]:
    network, _ = read(name, file)
    return for_inference(network).to(device), hashlib.sha256(file.read_bytes()).hexdigest()


def choose_device(name: str = "auto") -> torch.device:
    """From `auto`, `cpu`, `cuda` or `cuda:N`."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"the device must be auto, cpu, cuda or cuda:N, not {name!r}")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"the device {name} is not there: torch {torch.__version__} sees no such GPU")
    return device
