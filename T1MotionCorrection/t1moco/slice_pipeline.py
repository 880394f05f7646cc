"""One slice: motion → resample once → judge the frames → fit → segment."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from t1moco.analysis.clues import Sighting
from t1moco.faults import Fault, ceilings
from t1moco.fitting import Fit, SignalModel, can_spare, find_faults, fit
from t1moco.motion.methods import REGISTRATIONS
from t1moco.motion.reference import relative_to
from t1moco.motion.resampling import in_view, resample, unfold
from t1moco.motion.task import Task
from t1moco.networks.store import Networks
from t1moco.outlining import outline_frames
from t1moco.series import Series
from t1moco.settings import Settings

_MOST_LEFT_OUT = 2


@dataclass(frozen=True, eq=False)
class Registration:
    """Stacks hold all the frames. A frame that the user dropped has a zero field."""

    dropped: tuple[int, ...]
    reference: int
    displacement: Tensor
    jacobian: Tensor
    corrected: Tensor
    generated: Mapping[str, Tensor]
    synthetic: bool


@dataclass(frozen=True, eq=False)
class ProcessedSlice:
    alignment: Registration
    faults: tuple[Fault, ...]
    fit: Fit
    uncorrected_t1: Tensor
    t1_with_left_out: Tensor
    labels: np.ndarray
    sighting: Sighting | None


@torch.no_grad()
def process_slice(
    series: Series, index: int, settings: Settings, model: SignalModel, networks: Networks, device: torch.device
) -> ProcessedSlice:
    scan = _Slice(series, index, settings, model, networks, device)
    asked = tuple(settings.dropped.get(index, ()))
    aligned = scan.align(asked)
    faults = scan.faults(aligned)
    if bad := scan.frames_to_leave_out(faults, asked):
        aligned, faults = scan.align_without(bad, aligned), [replace(each, left_out=True) for each in faults]

    maps = uncorrected = scan.fit(scan.frames, aligned.dropped)
    if aligned.corrected is not scan.frames:
        maps = scan.fit(aligned.corrected, aligned.dropped, aligned.displacement)
    t1_with = scan.fit(aligned.corrected, asked, aligned.displacement).t1 if bad else maps.t1
    task = scan.task(aligned.dropped)
    frames = aligned.corrected[scan.used(aligned.dropped)]
    found = outline_frames(frames, task.times_ms, maps.t1, task.pixel_mm, networks)
    return ProcessedSlice(aligned, tuple(faults), maps, uncorrected.t1, t1_with, *found)


class _Slice:
    def __init__(
        self,
        series: Series,
        index: int,
        settings: Settings,
        model: SignalModel,
        networks: Networks,
        device: torch.device,
    ) -> None:
        self.frames = torch.tensor(series.frames[index], dtype=torch.float32, device=device)
        self._times = torch.tensor(series.times_ms[index], dtype=torch.float32, device=device)
        self._ceilings = torch.tensor(ceilings(series.frames[index]), device=device)[:, None, None]
        self._series, self._index, self._settings = series, index, settings
        self._model, self._networks = model, networks
        self._pixel_mm = series.geometry.pixel_mm

    def used(self, dropped: Collection[int]) -> list[int]:
        return [frame for frame in range(len(self.frames)) if frame not in dropped]

    def task(self, dropped: Collection[int]) -> Task:
        series, settings, used = self._series, self._settings, self.used(dropped)
        chosen = used.index(settings.reference[self._index]) if self._index in settings.reference else None
        frames, times = self.frames[used], self._times[used]
        task = Task(frames, times, series.sequence, self._pixel_mm, series.signed, chosen, self._networks)
        if settings.outlines is None:
            return task
        outlines = settings.outlines[self._index, used].astype(np.uint8)
        return replace(task, outlines=torch.tensor(outlines, device=frames.device))

    def align(self, dropped: tuple[int, ...]) -> Registration:
        motion, used = REGISTRATIONS[self._settings.method](self.task(dropped)), self.used(dropped)

        def among_all(stack: Tensor) -> Tensor:
            if not dropped:
                return stack
            whole = stack.new_zeros(len(self.frames), *stack.shape[1:])
            whole[used] = stack
            return whole

        displacement, jacobian = unfold(among_all(motion.fields))
        corrected = self._moved(displacement) if motion.stand_ins is None else among_all(motion.stand_ins)
        generated = {name: among_all(stack) for name, stack in motion.generated.items()}
        synthetic = motion.stand_ins is not None
        return Registration(dropped, used[motion.reference], displacement, jacobian, corrected, generated, synthetic)

    def align_without(self, bad: list[int], with_them: Registration) -> Registration:
        """The bad frames no longer pull on the others, but still follow them, so that they can be compared."""
        aligned = self.align(tuple(sorted({*with_them.dropped, *bad})))
        displacement, jacobian = aligned.displacement.clone(), aligned.jacobian.clone()
        displacement[bad], jacobian[bad] = unfold(relative_to(with_them.displacement, aligned.reference)[bad])
        return replace(aligned, displacement=displacement, jacobian=jacobian, corrected=self._moved(displacement))

    def _moved(self, fields: Tensor) -> Tensor:
        moved = resample(self.frames, fields)
        return moved if self._series.signed or moved is self.frames else moved.clamp(min=0)

    def fit(self, frames: Tensor, dropped: Collection[int], fields: Tensor | None = None) -> Fit:
        clipped = frames >= self._ceilings if self._ceilings.isfinite().any() else None
        maps = fit(frames, self._times, self._model, dropped, self._pixel_mm, clipped)
        if fields is None:
            return maps
        seen = in_view(fields[self.used(dropped)] if dropped else fields)
        return Fit(*(values.where(seen, torch.nan) for values in maps))

    def faults(self, aligned: Registration) -> list[Fault]:
        if aligned.synthetic:
            return []
        used = self.used(aligned.dropped)
        unsound = (aligned.corrected >= self._ceilings)[used].any(0) | ~in_view(aligned.displacement)
        frames, corrected, times = (each[used] for each in (self.frames, aligned.corrected, self._times))
        found = find_faults(frames, corrected, times, self._model, self._pixel_mm, unsound)
        return [fault if fault.frame is None else replace(fault, frame=used[fault.frame]) for fault in found]

    def frames_to_leave_out(self, faults: list[Fault], dropped: Collection[int]) -> list[int]:
        """All of the faulty ones if the others can do without them and the user does not hold on to one, or none."""
        settings, index = self._settings, self._index
        held = {*settings.kept.get(index, ()), settings.reference.get(index)}
        if settings.outlines is not None:
            held.update(np.flatnonzero(settings.outlines[index].any((1, 2))).tolist())
        bad = [fault.frame for fault in faults if fault.frame is not None and fault.frame not in held]
        plain = 0 < len(bad) == len(faults) <= _MOST_LEFT_OUT
        return bad if plain and can_spare(bad, self._times, self._model, dropped) else []
