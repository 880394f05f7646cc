"""Each step's batch."""

from copy import copy
from dataclasses import replace

import torch

from training.batch import Batch
from training.objectives import Objective
from training.simulator.anatomy import Slices


class Feed:
    """Seeds torch at each step, so that a resumed run sees the batches that an unbroken one would."""

    def __init__(self, objective: Objective, anatomy: Slices, first_seed: int) -> None:
        self._objective, self._anatomy, self._first_seed = objective, anatomy, first_seed
        self._drawn: dict[int, Batch] = {}
        self._scans = None
        if objective.config.scans:
            from training.scans import Scans  # only a site's own scans need the DICOM libraries

            self._scans = Scans.load(objective.config.scans, objective.device)

    def batch(self, step: int) -> Batch:
        config = self._objective.config
        torch.manual_seed(self._first_seed + step)
        if self._scans and torch.rand(()) < config.scan_share:
            return self._scans.draw(config.series, config.size, self._objective.frame_count())
        # Each round of steps takes one new batch, and the latest ones again.
        newest, echo = step // config.echoes + config.echoes - 1, step % config.echoes
        self._drawn = {number: each for number, each in self._drawn.items() if number > newest - config.echoes}
        if (number := newest - echo) not in self._drawn:
            self._drawn |= self._simulate(number - number % config.draw_ahead)
        return _oriented(self._drawn[number], echo)

    def seed_learning(self, step: int) -> None:
        """For dropout and the like."""
        torch.manual_seed(self._first_seed + step + 10**8)

    def _simulate(self, first: int) -> dict[int, Batch]:
        """`draw_ahead` batches, by their numbers."""
        config, greedy = self._objective.config, copy(self._objective)
        greedy.config = replace(config, series=config.series * config.draw_ahead)
        torch.manual_seed(self._first_seed + first)
        whole = greedy.simulate(self._anatomy)
        if config.hide_labels:
            latest = whole.times_ms == whole.times_ms.amax(1, keepdim=True)
            whole = replace(whole, labelled=latest, labels=whole.labels * latest[..., None, None, None])
        parts = {name: values.tensor_split(config.draw_ahead) for name, values in whole.tensors().items()}
        return {
            first + k: replace(whole, **{name: part[k] for name, part in parts.items()})
            for k in range(config.draw_ahead)
        }


def _oriented(batch: Batch, orientation: int) -> Batch:
    """The number's three lowest bits choose among the eight ways that a square can lie."""
    for axis in range(2):
        batch = batch.mirrored(axis) if orientation >> axis & 1 else batch
    return batch.transposed() if orientation & 4 else batch
