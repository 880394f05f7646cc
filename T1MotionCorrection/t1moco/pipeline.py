"""A series in, a result out."""

import logging
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Unpack

import numpy as np
import torch
from torch import Tensor

from t1moco.errors import InputError
from t1moco.fitting import signal_model
from t1moco.maps import Correction, Maps
from t1moco.motion.contours import check_outlines
from t1moco.networks.store import Networks, choose_device
from t1moco.result import Result
from t1moco.series import Sequence, Series
from t1moco.settings import METHODS, Settings, SettingsKeywords
from t1moco.slice_pipeline import process_slice
from t1moco.threads import side_by_side
from t1moco.version import VERSION

Progress = Callable[[int, int], object]
_OUT_OF_GPU_MEMORY = "The GPU ran out of memory, so the CPU did the work."


def process(series: Series, progress: Progress | None = None, **keywords: Unpack[SettingsKeywords]) -> Result:
    """Corrects, fits and outlines a series. The keywords are the fields of `Settings`.

    `progress` is called with the number of slices done, and their total.
    """
    settings = Settings(**keywords)
    _check(settings, series)
    check_outlines(settings, series)
    device = choose_device(settings.device)
    try:
        return _process_on(device, series, settings, progress)
    except RuntimeError as error:
        # Torch, cuBLAS and cuDNN each have their own way to say it.
        if device.type != "cuda" or not any(sign in str(error) for sign in ("out of memory", "ALLOC")):
            raise
    logging.getLogger("t1moco").warning(_OUT_OF_GPU_MEMORY)
    noted = replace(series, notes=(*series.notes, _OUT_OF_GPU_MEMORY))
    return _process_on(torch.device("cpu"), noted, settings, progress)


def _process_on(device: torch.device, series: Series, settings: Settings, progress: Progress | None) -> Result:
    factor = series.t1_factor if settings.t1_factor is None else settings.t1_factor
    one_delay = series.sequence is Sequence.SASHA and min(len(np.unique(times)) for times in series.times_ms) < 3
    parameters = 2 if settings.parameters is None and one_delay else settings.parameters
    model = signal_model(series.sequence, parameters, factor, series.signed)
    networks = Networks(settings.weights)
    slices = []
    with side_by_side(count := len(series.frames), device) as mapped:
        for done in mapped(lambda k: process_slice(series, k, settings, model, networks, device), range(count)):
            slices.append(done)
            if progress:
                progress(len(slices), count)

    aligned = [done.alignment for done in slices]
    references = {index: each.reference for index, each in enumerate(aligned)}
    dropped = {index: each.dropped for index, each in enumerate(aligned) if each.dropped}
    any_left_out = any(fault.left_out for done in slices for fault in done.faults)
    correction = Correction(
        series=series,
        settings=replace(
            settings, device=str(device), reference=references, dropped=dropped, parameters=parameters, t1_factor=factor
        ),
        model=str(model),
        displacement=_stack([each.displacement for each in aligned]),
        jacobian=_stack([each.jacobian for each in aligned]),
        corrected=_stack([each.corrected for each in aligned]),
        maps=Maps(*(_stack([getattr(done.fit, part.name) for done in slices]) for part in fields(Maps))),
        uncorrected_t1=_stack([done.uncorrected_t1 for done in slices]),
        generated={name: _stack([each.generated[name] for each in aligned]) for name in aligned[0].generated},
        faults={index: done.faults for index, done in enumerate(slices) if done.faults},
        t1_with_left_out=_stack([done.t1_with_left_out for done in slices]) if any_left_out else None,
    )
    versions = {"t1moco": VERSION, "torch": str(torch.__version__), **dict(sorted(networks.versions.items()))}
    result = Result.fitted(correction, np.stack([done.labels for done in slices]), versions, aligned[0].synthetic)
    return result.sighted(done.sighting for done in slices)


def _stack(slices: list[Tensor]) -> np.ndarray:
    return np.stack([values.cpu().numpy() for values in slices])


def _check(settings: Settings, series: Series) -> None:
    if settings.method not in METHODS:
        raise InputError(f"the method must be one of {', '.join(METHODS)}, not {settings.method!r}")
    slices, frames = series.times_ms.shape
    dropped, kept = (
        [(index, frame) for index, chosen in each.items() for frame in chosen]
        for each in (settings.dropped, settings.kept)
    )
    for index, frame in [*settings.reference.items(), *dropped, *kept]:
        if not (0 <= index < slices and 0 <= frame < frames):
            raise InputError(
                f"there is no frame {frame + 1} of slice {index + 1}, counting from 1:"
                f" the series has {slices} slices of {frames} frames"
            )
    for role, chosen in (("the reference", list(settings.reference.items())), ("kept", kept)):
        for index, frame in set(chosen) & set(dropped):
            raise InputError(f"frame {frame + 1} of slice {index + 1} cannot be both {role} and dropped")
