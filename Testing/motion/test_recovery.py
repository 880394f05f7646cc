from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from t1moco.motion.groupwise import FINE
from t1moco.motion.groupwise.grid import Grid
from t1moco.motion.groupwise.recovery import Recovery
from Testing.motion.scenes import scene


def at_rest(task):
    grid = Grid(task, FINE.pixel_mm, FINE.cell_pixels)
    return Recovery(grid, torch.ones(*grid.shape, 1, 1)), torch.zeros(*grid.shape, 2, len(task.frames))


@pytest.mark.parametrize(("axis", "shift_mm"), [(0, 1.0), (1, -1.0)])
def test_a_shift_that_the_earliest_frames_share_is_pulled_back(axis, shift_mm):
    task = scene(0.0)[0]
    recovery, aligned = at_rest(task)
    early, shifted = task.times_ms < 300, aligned.clone()
    shifted[:, :, axis, early] = shift_mm
    before, after = (recovery(nodes).gradient[:, :, axis, early].sum((0, 1)) for nodes in (aligned, shifted))
    assert (after * shift_mm > 3 * before.abs()).all()
    assert recovery.variance(shifted).mean() > recovery.variance(aligned).mean()


def test_three_frames_lie_on_a_curve_wherever_they_are():
    task = scene(6.0)[0]
    recovery, nodes = at_rest(replace(task, frames=task.frames[:3], times_ms=task.times_ms[:3]))
    assert not recovery(nodes).gradient.any()


@given(st.integers(4, 60), st.integers(4, 60), st.floats(0.5, 3), st.floats(0.5, 3))
def test_any_matrix_gives_a_finite_pull_for_each_cell(height, width, x_mm, y_mm):
    task = scene(6.0)[0]
    recovery, nodes = at_rest(replace(task, frames=task.frames[:, :height, :width], pixel_mm=(x_mm, y_mm)))
    cost = recovery(nodes)
    assert cost.gradient.shape == nodes.shape
    assert cost.gradient.isfinite().all()
    assert (cost.hessian.flatten(4).flatten(2, 3).diagonal(dim1=2, dim2=3) >= 0).all()
