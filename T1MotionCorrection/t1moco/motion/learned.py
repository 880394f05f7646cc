"""Method `auto`: SeriesN finds the motion, and a short run of `groupwise`'s fine stage checks and polishes it."""

from dataclasses import replace

from t1moco.motion import groupwise
from t1moco.motion.groupwise.smoothness import Penalty
from t1moco.motion.task import Motion, Task
from t1moco.networks.grid import to_grid

PASSES = 2
POLISH = replace(groupwise.FINE, penalties=(Penalty(2, 2e4, 3e-4), Penalty(4, 1.2e9, 1.5e-6)), steps=2)
"""Shorter and stiffer, as SeriesN leaves less to find than the coarse levels do."""


def register(task: Task) -> Motion:
    order = task.times_ms.argsort(stable=True)
    frames = to_grid(task.frames, task.pixel_mm)[order]
    fields = task.network("seriesn")(frames[None], task.times_ms[None, order], PASSES)[-1][0]
    return groupwise.refine(task, fields[order.argsort()], POLISH)
