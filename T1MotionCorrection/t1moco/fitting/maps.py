"""From a slice's frames to its maps."""

from collections.abc import Collection
from dataclasses import replace

import torch
from torch import Tensor

from t1moco.errors import InputError
from t1moco.fitting.models import ShMolli, SignalModel
from t1moco.fitting.neighbours import PixelSize, shared_recovery, with_shared_polarity
from t1moco.fitting.pixels import Fit, Pixels
from t1moco.fitting.projection import Solution, total

_CPU_CHUNK = 16400  # pixels whose working arrays stay in the cache; with a power of two, their rows would collide there


def fit(
    frames: Tensor,
    times_ms: Tensor,
    model: SignalModel,
    dropped: Collection[int] = (),
    pixel_mm: PixelSize | None = None,
    clipped: Tensor | None = None,
) -> Fit:
    """Maps (y, x) from frames (frame, y, x) in any order. Samples that are `clipped` have no say.

    With no `pixel_mm`, the pixels are not taken for neighbours, and share nothing.
    """
    order = times_ms.argsort(stable=True)
    used = torch.tensor([frame not in dropped for frame in order.tolist()], device=frames.device)
    times = times_ms[order].float()
    # The fit's small constants assume samples near 1.
    scale = frames[order[used]].abs().max().clamp(min=1e-30)
    frames, weights = frames[order] / scale, None if clipped is None else (~clipped[order]).float()

    def fit_to(chosen: Tensor, least_negated: int = 0) -> Fit:
        known = None if weights is None else weights[chosen]
        return _fit(frames[chosen], times[chosen, None], model, known, least_negated, pixel_mm)

    if isinstance(model, ShMolli):
        if len(times) != 7:
            raise InputError(f"ShMOLLI has 7 frames a slice, and this series has {len(times)}")
        position = torch.arange(7, device=times.device)
        # One early sample fits either sign equally well; T1 long enough to use five samples has not reached its null.
        five = fit_to(used & (position != 1) & (position != 2), least_negated=int(used[0]))
        maps = _by_heartbeat(five, fit_to(used & (position != 2)), fit_to(used), (times[6] - times[0]) / 4)
    else:
        maps = fit_to(used)
    return maps._replace(a=maps.a * scale, b=maps.b * scale, rms=maps.rms * scale)


def _fit(
    frames: Tensor,
    times: Tensor,
    model: SignalModel,
    known: Tensor | None,
    least_negated: int,
    pixel_mm: PixelSize | None,
) -> Fit:
    pixels = Pixels(frames.flatten(1), times, model, None, known if known is None else known.flatten(1), least_negated)
    _check_times(times, 2 if model.fixed_depth or (model.shares_depth and pixel_mm) else 3)
    negated = None
    if model.fixed_depth:
        pixels = replace(pixels, depth=torch.full_like(pixels.samples[:1], model.fixed_depth))
    elif model.shares_depth and pixel_mm:
        depth, curve = shared_recovery(frames, times, model, known, pixel_mm)
        weights, negated = model.weights(curve), total(curve < 0).float()
        pixels = replace(pixels, depth=depth, weights=weights if known is None else weights * known.flatten(1))

    count = pixels.samples.shape[1]
    size = _CPU_CHUNK if frames.is_cpu else count
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    parts = [pixels[chunk].best_solution(quick=negated is not None) for chunk in chunks]
    solution = Solution(*(torch.cat(values, 1) for values in zip(*parts, strict=True)))
    if pixel_mm and model.inverted and not model.signed:
        solution = with_shared_polarity(pixels, solution, frames.shape[1:], pixel_mm, negated)
    maps = [pixels[chunk].describe(Solution(*(part[:, chunk] for part in solution))) for chunk in chunks]
    return Fit(*torch.cat(maps, 1).view(-1, *frames.shape[1:]))


def _check_times(times: Tensor, parameters: int) -> None:
    """A fit needs a sample to spare, to tell its error. Repeats of one delay do for SASHA's two parameters."""
    distinct, needed = len(times.unique()), 4 if parameters == 3 else 2 if len(times) > 2 else 3
    if distinct < needed:
        raise InputError(
            f"a fit of {parameters} parameters needs at least {needed} distinct times,"
            f" and the frames in use give it {distinct}"
        )


def _by_heartbeat(five: Fit, six: Fit, seven: Fit, heartbeat: Tensor) -> Fit:
    """ShMOLLI's choice among the fits to five, six and seven samples."""
    short = ~(five.t1 > heartbeat) | (six.t1 <= 0.4 * heartbeat)
    take_six = short & (six.t1 * six.rms < five.rms.nan_to_num(torch.inf) * heartbeat)
    take_seven = short & (seven.t1 * seven.rms < 0.4 * six.rms.nan_to_num(torch.inf) * heartbeat)
    # Where fewer samples gave no valid fit, any error passes the tests above; T1 must still be short.
    take_six &= five.t1.isfinite() | (six.t1 <= heartbeat)
    take_seven &= torch.where(take_six, six.t1, five.t1).nan_to_num(0).maximum(seven.t1) < heartbeat
    return Fit(*(c.where(take_seven, b.where(take_six, a)) for a, b, c in zip(five, six, seven, strict=True)))
