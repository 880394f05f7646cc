"""Methods `affine`, `rsmoco` and `voxelmorph`: networks that register each frame to one fixed frame."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle

from torch import Tensor

from t1moco.fields import compose, warp
from t1moco.motion import groupwise
from t1moco.motion.reference import anchored
from t1moco.motion.task import Motion, Task
from t1moco.networks.grid import WINDOW, Window, to_grid
from t1moco.networks.inputs import looks, series_level
from t1moco.networks.segmenting import heart_centre, likelihoods

PairNetwork = Callable[[Tensor, Tensor], Tensor]
_MIRRORS = ((-2, -1), (-1,), (-2,))
_RESTRAINT_ALONE = replace(groupwise.FINE, rounds=0)


def affine(task: Task) -> Motion:
    window, look = _near_heart(task)
    return anchored(task, window.extend(affine_fields(task, look)))


def rsmoco(task: Task) -> Motion:
    regn = task.network("regn")
    window, look = _near_heart(task)
    start = affine_fields(task, look) if regn.after_affine else look.new_zeros(look.shape)
    return deformed(task, lambda moving, fixed: regn(moving, fixed)[0], window, [look], start)


def voxelmorph(task: Task) -> Motion:
    window, look = _near_heart(task)
    return deformed(task, task.network("voxelmorph"), window, [look], affine_fields(task, look))


def affine_fields(task: Task, look: Tensor) -> Tensor:
    return _to_latest(task, task.network("affn"), look)


def heart_window(task: Task, frames: Tensor) -> Window:
    """For frames on the networks' grid."""
    return Window.around(heart_centre(likelihoods(task.network("segn"), frames, task.times_ms)), WINDOW, frames.shape)


def deformed(task: Task, network: PairNetwork, window: Window, versions: list[Tensor], start: Tensor) -> Motion:
    """Registers the frames in four rounds, and takes back what the measured frames do not prove.

    The rounds take turns among the `versions`, which are normalised images (frame, 2, y, x) of the same frames.
    """
    turns = cycle(versions)
    fields = compose(start, _to_latest(task, network, warp(next(turns), start)))
    # A further round must not repeat the errors of the last. So it sees the frames in another mirror, and takes as
    # its fixed image the mean of the latest third, which has less noise than any one frame.
    latest = task.times_ms.argsort(stable=True)[-max(len(fields) // 3, 1) :]
    for axes in _MIRRORS:
        mirrored = warp(next(turns), fields).flip(axes)
        signs = fields.new_tensor([-1 if axis in axes else 1 for axis in (-1, -2)])[:, None, None]
        fields = compose(fields, signs * network(mirrored, mirrored[latest].mean(0).expand_as(mirrored)).flip(axes))
    return groupwise.refine(task, window.extend(fields), _RESTRAINT_ALONE)


def _near_heart(task: Task) -> tuple[Window, Tensor]:
    frames = to_grid(task.frames, task.pixel_mm)
    window = heart_window(task, frames)
    near = window.cut(frames)[None]
    return window, looks(near, series_level(near))[0]


def _to_latest(task: Task, network: PairNetwork, look: Tensor) -> Tensor:
    """Fields to the most recovered frame, as in both papers."""
    fixed = int(task.times_ms.argmax())
    others = [frame for frame in range(len(look)) if frame != fixed]
    fields = look.new_zeros(look.shape)
    fields[others] = network(look[others], look[fixed].expand(len(others), -1, -1, -1))
    return fields
