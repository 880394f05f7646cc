import pytest
import torch

from t1moco.fields import pixel_grid, warp
from t1moco.networks.grid import PIXEL_MM
from training.config import Config
from training.feed import Feed
from training.objectives import OBJECTIVES
from training.objectives.ringn import Landmarked
from training.simulator import draw_scene

TURNS = {"x": lambda batch: batch.mirrored(0), "y": lambda batch: batch.mirrored(1), "xy": lambda b: b.transposed()}


@pytest.mark.parametrize("turn", TURNS.values(), ids=TURNS)
@pytest.mark.parametrize("vectors", ["motion", "outward"])
def test_vectors_turn_with_their_images(turn, vectors, anatomy):
    torch.manual_seed(0)
    batch = draw_scene(anatomy.training, 3, 4, 48, off_centre_mm=5, heartless=0).scan()

    def moved(batch):
        fields = batch.motion[:, 0] if vectors == "motion" else batch.outward
        return type(batch)(**vars(batch) | {"frames": warp(batch.frames, fields)})

    assert not torch.allclose(moved(batch).frames, batch.frames, atol=0.05)
    torch.testing.assert_close(moved(turn(batch)).frames, turn(moved(batch)).frames, atol=1e-3, rtol=0)


@pytest.mark.parametrize("turn", TURNS.values(), ids=TURNS)
def test_insertion_points_turn_with_their_images(turn):
    frames = torch.zeros(1, 2, 32, 32)
    frames[0, 0, 5, 20] = frames[0, 1, 9, 3] = 1

    def bright_mm(frames):
        return PIXEL_MM * (frames[:, :, None] * (pixel_grid(32, 32, frames.device) + 0.5)).sum((3, 4))

    unused = torch.zeros(1)
    batch = Landmarked(frames, unused, unused, unused, insertions_mm=bright_mm(frames), height=unused, draft=frames)
    torch.testing.assert_close(turn(batch).insertions_mm, bright_mm(turn(batch).draft))


@pytest.mark.parametrize("draw_ahead", [1, 3])
def test_echoes_show_each_batch_in_other_orientations_and_resume_alike(draw_ahead, anatomy, anatomy_file):
    config = Config("voxelmorph", anatomy_file, series=1, size=32, echoes=4, draw_ahead=draw_ahead)
    objective = OBJECTIVES["voxelmorph"](config, torch.device("cpu"))
    unbroken = Feed(objective, anatomy.training, first_seed=0)
    frames = [unbroken.batch(step).frames for step in range(16)]
    assert len({each.numpy().tobytes() for each in frames}) == 16
    assert [step for step, each in enumerate(frames) if each.max() == frames[0].max()] == [0, 5, 10, 15]
    assert torch.equal(Feed(objective, anatomy.training, first_seed=0).batch(10).frames, frames[10])
