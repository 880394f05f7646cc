"""Flags about a slice's frames and their times. They hold with or without a heart."""

from collections.abc import Iterator

import numpy as np

from t1moco.acquisition import WITHIN_A_BEAT_MS
from t1moco.analysis.flags import Flag
from t1moco.analysis.measurements import BLOOD, WALL, Layout, statistics
from t1moco.faults import Cause, Fault, ceilings
from t1moco.maps import T1, Correction
from t1moco.series import Sequence

_RESTED_MS = 6000.0
_LATEST_START_MS, _LATEST_START_FOR_SHORT_T1_MS, _LATEST_START_SHARE = 400.0, 220.0, 0.5
_LARGEST_CLIPPED_SHARE = 0.05
_ALL_FRAMES = {
    Cause.SCALING: (
        "scaled_frames",
        "The frames are not on one brightness scale, so T1 may be far off. Was each one scaled when exported, or"
        " are the times in another order?",
    ),
    Cause.DISORDER: (
        "wrong_times",
        "The frames do not follow a recovery curve. Check that the times are theirs, and in their order.",
    ),
    Cause.SHALLOW: ("wrong_sequence", "The frames show no full inversion. Check the sequence, and the first times."),
    Cause.DEEP: (
        "wrong_sequence",
        "The signal starts lower than this sequence's pulse can take it. Check the sequence, whether all the times"
        " are late, and whether each frame was scaled.",
    ),
}


def frame_flags(correction: Correction, layout: Layout) -> Iterator[Flag]:
    for k in range(len(correction.corrected)):
        regions = {name: layout.masks[name][k] for name in (WALL, BLOOD) if layout.masks[name][k].any()}
        yield from _sequence_flags(correction, k)
        yield from _start_flags(correction, k, regions)
        yield from _clipping_flags(correction, k, regions)
        for fault in correction.faults.get(k, ()):
            yield _fault_flag(correction, k, fault, regions)


def _fault_flag(correction: Correction, k: int, fault: Fault, regions: dict[str, np.ndarray]) -> Flag:
    if fault.frame is None:
        return Flag(k, None, *_ALL_FRAMES[fault.cause])
    amount, time = fault.amount or 0, correction.series.times_ms[k, fault.frame]
    cause = {
        Cause.BLANK: "It shows nothing of the body",
        Cause.NOISE: f"It is {amount:.1f} times as noisy as any other frame",
        Cause.GHOST: f"It holds a ghost, {amount:.0%} as bright as the image",
        Cause.BRIGHTNESS: f"It is about {abs(amount - 1):.0%} too {'dark' if amount < 1 else 'bright'} in all tissues",
        Cause.TIME: f"Its time is given as {time:.0f} ms, but it looks like about {round(amount, -1):.0f} ms",
        Cause.MISMATCH: "It disagrees with the other frames throughout, as after an artefact or a large motion",
    }[fault.cause]
    if not fault.left_out:
        return Flag(k, fault.frame, "bad_frame", f"{cause}. It is still in the fit, so T1 may be wrong.")
    assert correction.t1_with_left_out is not None
    both = (correction.t1_with_left_out[k], correction.maps.t1[k])
    means = {name: [T1.text(statistics(t1, mask).mean) for t1 in both] for name, mask in regions.items()}
    changes = ", and ".join(f"the {name} would read {other} ms, not {own}" for name, (other, own) in means.items())
    with_it = f" With it {changes}." if changes else ""
    return Flag(k, fault.frame, "frame_left_out", f"{cause}, so it was left out.{with_it}")


def _sequence_flags(correction: Correction, k: int) -> Iterator[Flag]:
    sequence, times = correction.series.sequence, np.sort(correction.series.times_ms[k])
    like_shmolli = len(times) == 7 and np.array_equal(np.diff(times) > WITHIN_A_BEAT_MS, [0, 0, 1, 1, 1, 1])
    message = None
    if sequence in (Sequence.STONE, Sequence.SASHA) and times[-1] < _RESTED_MS:
        message = f"{sequence.name} has a fully recovered frame, and these times have none. It may be MOLLI."
    elif sequence is Sequence.MOLLI and like_shmolli:
        message = "These are ShMOLLI's times. Fitted as MOLLI, a long T1 reads too low."
    elif sequence is Sequence.SHMOLLI and not like_shmolli:
        message = "These are not ShMOLLI's times: three early frames, then one in each of four heartbeats."
    elif sequence is Sequence.MOLLI and times[-1] >= _RESTED_MS and times[-1] > 2 * times[-2]:
        message = "One time marks a frame with no pulse, which MOLLI lacks. It may be STONE or SASHA."
    if message:
        yield Flag(k, None, "wrong_sequence", f"{message} Check the sequence.")


def _start_flags(correction: Correction, k: int, regions: dict[str, np.ndarray]) -> Iterator[Flag]:
    """After an inversion, T1 rests on the frames before the null."""
    if correction.series.sequence is Sequence.SASHA:
        return
    start = np.delete(correction.series.times_ms[k], list(correction.settings.dropped.get(k, ()))).min()
    t1 = [statistics(correction.maps.t1[k], mask).median for mask in regions.values()]
    latest = np.clip(_LATEST_START_SHARE * np.nanmin([*t1, np.inf]), _LATEST_START_FOR_SHORT_T1_MS, _LATEST_START_MS)
    if start > latest:
        message = f"The first frame in use is at {start:.0f} ms, too late for this T1: earlier ones seem to be lost."
        yield Flag(k, None, "late_start", f"{message} T1 may be far off.")


def _clipping_flags(correction: Correction, k: int, regions: dict[str, np.ndarray]) -> Iterator[Flag]:
    used = np.delete(np.arange(correction.corrected.shape[1]), list(correction.settings.dropped.get(k, ())))
    levels = ceilings(correction.series.frames[k])[used, None]
    if np.isinf(levels).all():
        return
    frames = correction.corrected[k, used]
    level = np.abs(frames).max(0)
    shares = {
        name: (frames[:, mask] >= levels).any(0).mean()
        for name, mask in (regions or {"body": level > level.mean()}).items()
    }
    if clipped := [f"{share:.0%} of the {name}" for name, share in shares.items() if share > _LARGEST_CLIPPED_SHARE]:
        message = f"The brightest values are clipped in {' and '.join(clipped)}."
        yield Flag(k, None, "clipped", f"{message} T1 there may be wrong.")
