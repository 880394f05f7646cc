"""Methods `disq` and `disq-frozen`: DisQ gives every frame one contrast, or one anatomy."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from t1moco.errors import InputError
from t1moco.motion.pairwise import affine_fields, deformed, heart_window
from t1moco.motion.reference import choose_reference
from t1moco.motion.task import Motion, Task
from t1moco.networks.grid import resized, to_grid
from t1moco.networks.inputs import from_look, looks, series_level


def _in_parts(network: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """A few whole frames at a time stay in the CPU's cache."""
    return torch.cat([network(part) for part in images.split(2)])


class _Disentangled:
    """A slice's frames as anatomies and contrasts, on the networks' grid."""

    def __init__(self, task: Task) -> None:
        self.task, self.disq = task, task.network("disq")
        self.frames = to_grid(task.frames, task.pixel_mm)
        self.window = heart_window(task, self.frames)
        self.level = series_level(self.frames[None])[0]
        look = looks(self.frames[None], self.level[None])[0]
        self.anatomies, self.contrasts = _in_parts(self.disq.anatomy, look), self.disq.contrast(self.window.cut(look))

    def in_contrast_of(self, frame: int) -> Tensor:
        return self._generate(self.anatomies, self.contrasts[frame, None])

    def in_anatomy_of(self, frame: int) -> Tensor:
        return self._generate(self.anatomies[frame].expand_as(self.anatomies), self.contrasts)

    def views(self, same_contrast: Tensor, reference: int) -> dict[str, Tensor]:
        """On the input's grid, and in its units."""
        size, scale = self.task.frames.shape[-2:], self.task.frames.abs().mean()
        classes = torch.arange(self.anatomies.shape[1], device=self.anatomies.device)
        mean_class = (self.anatomies * classes[:, None, None]).sum(1)
        return {
            "same_contrast": scale * resized(same_contrast, size).clamp(min=0),
            "same_anatomy": scale * resized(self.in_anatomy_of(reference), size).clamp(min=0),
            "anatomy": torch.nn.functional.interpolate(mean_class[None], size, mode="nearest-exact")[0],
        }

    def _generate(self, anatomies: Tensor, contrasts: Tensor) -> Tensor:
        return from_look(_in_parts(self.disq.generate, self.disq.code(anatomies, contrasts)), self.level)


def disq(task: Task) -> Motion:
    parts = _Disentangled(task)
    # The wall stands out from the blood in the most recovered frame, and again just after the inversion.
    unified = [parts.in_contrast_of(int(frame)) for frame in (task.times_ms.argmax(), task.times_ms.argmin())]
    window = parts.window
    level = series_level(window.cut(parts.frames)[None])
    measured, *versions = (looks(window.cut(frames)[None], level)[0] for frames in (parts.frames, *unified))
    motion = deformed(task, task.network("disq-morph"), window, versions, affine_fields(task, measured))
    return replace(motion, generated=parts.views(unified[0], motion.reference))


def disq_frozen(task: Task) -> Motion:
    if task.signed:
        raise InputError(
            "disq-frozen generates magnitudes, so it cannot stand in for signed frames: choose another method"
        )
    parts = _Disentangled(task)
    still = task.frames.new_zeros(len(task.frames), 2, *task.frames.shape[1:])
    reference = choose_reference(task, still)
    views = parts.views(parts.in_contrast_of(reference), reference)
    return Motion(still, reference, views, stand_ins=views["same_anatomy"])
