from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from t1moco.networks import store
from training.batch import Batch
from training.config import Config
from training.simulator import draw_scene
from training.simulator.anatomy import Slices
from training.simulator.protocols import draw_frame_count

Terms = dict[str, Tensor]
Output = TypeVar("Output")


class Objective(ABC):
    progress = 0.0
    """The share of the schedule that is done. The loop sets it before it draws a batch."""

    def __init__(self, config: Config, device: torch.device) -> None:
        self.config, self.device = config, device
        self.networks = nn.ModuleDict()
        self._options: dict[str, dict[str, Any]] = {}
        self.set_up()

    @abstractmethod
    def set_up(self) -> None:
        """Gets its networks from `learner` and `helper`."""

    @abstractmethod
    def losses(self, batch: Batch) -> Terms:
        """Already weighted; the loop adds them up."""

    @abstractmethod
    def scores(self, batch: Batch) -> Terms: ...

    def frame_count(self) -> int:
        return draw_frame_count()

    def simulate(self, anatomy: Slices) -> Batch:
        return draw_scene(anatomy, self.config.series, self.frame_count(), self.config.size).scan()

    def learner(self, name: str, start: Path | None = None, **options: Any) -> Any:
        """A network that this run trains."""
        if start is None and self.config.start_from is not None:
            start = store.find(name, self.config.start_from)
        network, self._options[name] = store.read(name, start) if start else (store.DESIGNS[name](**options), options)
        self.networks[name] = network.to(self.device)
        return network

    def helper(self, name: str) -> Any:
        """A network that an earlier run trained, which stays as it is."""
        return store.read(name, self.latest(name))[0].eval().requires_grad_(False).to(self.device)

    def latest(self, name: str) -> Path:
        file = self.config.out / f"{name}.safetensors"
        return file if file.exists() else store.find(name, self.config.start_from)

    def run(self, network: Callable[..., Output], *inputs: Any) -> Output:
        """Only the networks run in bfloat16: positions and losses need more digits."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.config.mixed_precision):
            return network(*inputs)

    def write_weights(self) -> None:
        for name, network in self.networks.items():
            store.write(self.config.out / f"{name}.safetensors", network, self._options[name])
