"""One step of learning."""

from collections import defaultdict
from dataclasses import replace

import torch
from torch import Tensor

from training.batch import Batch
from training.objectives.base import Objective, Terms
from training.optimiser import Optimiser

_WARM_UP_STEPS = 3


class Step:
    def __init__(self, objective: Objective, optimiser: Optimiser) -> None:
        self._objective, self._optimiser = objective, optimiser
        self._losses: dict[str, list[Tensor]] = defaultdict(list)

    def start(self, batch: Batch) -> None:
        self._note(self._learn(batch))

    def finish(self) -> None:
        """Whatever follows this call sees the new weights."""

    def take_losses(self) -> dict[str, list[Tensor]]:
        """Of each step since the last call."""
        losses, self._losses = self._losses, defaultdict(list)
        return losses

    def _learn(self, batch: Batch) -> Terms:
        terms = self._objective.losses(batch)
        terms["loss"] = torch.stack(list(terms.values())).sum()
        self._optimiser.step(terms["loss"], self._objective.progress_on_device)
        return {name: value.detach() for name, value in terms.items()}

    def _note(self, terms: Terms) -> None:
        for name, value in zip(terms, torch.stack(list(terms.values())), strict=True):
            self._losses[name].append(value)


class GraphedStep(Step):
    """Replays the step as one CUDA graph, which spares Python the launch of each small kernel.

    Each has a stream of its own, so that runs side by side can share the GPU.
    """

    def __init__(self, objective: Objective, optimiser: Optimiser) -> None:
        super().__init__(objective, optimiser)
        self._stream, self._graph = torch.cuda.Stream(objective.device), torch.cuda.CUDAGraph()
        self._last_step = torch.cuda.Event()
        self._inputs: dict[str, Tensor] = {}
        self._terms: Terms = {}
        self._steps = 0

    def start(self, batch: Batch) -> None:
        self._stream.wait_stream(torch.cuda.current_stream(self._objective.device))
        with torch.cuda.stream(self._stream):
            for name, values in batch.tensors().items():
                if name not in self._inputs:
                    self._inputs[name] = values.new_empty(values.shape)
                self._inputs[name].copy_(values)
            if self._steps < _WARM_UP_STEPS:
                self._terms = self._learn(replace(batch, **self._inputs))
            else:
                if self._steps == _WARM_UP_STEPS:
                    with torch.cuda.graph(self._graph, stream=self._stream):
                        self._terms = self._learn(replace(batch, **self._inputs))
                self._graph.replay()
            self._note(self._terms)
        self._steps += 1

    def finish(self) -> None:
        torch.cuda.current_stream(self._objective.device).wait_stream(self._stream)
        # One step in hand keeps the GPU busy; more would let the clock run ahead of the work.
        self._last_step.synchronize()
        self._last_step.record(self._stream)
