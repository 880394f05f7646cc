"""Segment T1 and ECV from end to end, on simulated pairs: python -m benchmarks.ecv ANATOMY

Each pair is corrected, outlined, aligned and measured as a user's would be. Its truth is the same body scanned twice
in one place, with no motion or noise, and measured within the true contours.
"""

from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

import t1moco
from benchmarks.simulated import GEOMETRY, SIZE, flawless, scanned, scene_of, series_of, true_labels, true_t1
from t1moco import Parameter
from t1moco.analysis.choices import Choices, Level
from t1moco.analysis.measurements import BLOOD, measure, tabulate
from t1moco.analysis.polar import Ring
from t1moco.errors import InputError
from training.simulator import Anatomy, Scene
from training.simulator.anatomy import Slices
from training.simulator.motion import draw_motion
from training.simulator.painting import paint
from training.simulator.tissues import Relaxation

HAEMATOCRIT, FRAMES = 0.42, 8
_MISSING = t1moco.Value(np.nan, np.nan, np.nan, 0, doubted=True)
NATIVE_MS = {"wall": 1000, "scar": 1250, "blood": 1600, "fat": 270, "fluid": 2500, "liver": 600, "muscle": 950}
ECV_PERCENT = {"wall": 26, "scar": 50, "blood": 58, "fat": 5, "fluid": 1, "liver": 30, "muscle": 12}
UPTAKE = (1 / 350 - 1 / NATIVE_MS["blood"]) / ECV_PERCENT["blood"]


def before_and_after(anatomy: Slices, seed: int) -> tuple[Scene, Scene]:
    """One body, as it would lie if it had not moved between the scans."""
    scene = scene_of(anatomy, seed % len(anatomy.image), FRAMES, seed)

    def painted(enhanced: bool) -> Scene:
        t1 = {name: 1 / (1 / ms + enhanced * UPTAKE * ECV_PERCENT[name]) for name, ms in NATIVE_MS.items()}
        lesion = scene.lesion._replace(t1_ms=torch.tensor(t1.pop("scar")))
        relaxation = Relaxation(**{k: torch.full((1, 1, 1, 1), v) for k, v in (t1 | {"enhanced": enhanced}).items()})
        torch.manual_seed(seed)
        return replace(scene, relaxation=relaxation, tissues=paint(scene.slices, relaxation, lesion, scene.chance))

    return painted(False), painted(True)


def errors(anatomy: Slices, seed: int, method: str) -> np.ndarray:
    """By segment: the errors of T1, of ECV and of ECV from the regions' T1; whether it is doubted, or the pair."""
    before, after = before_and_after(anatomy, seed)
    shift_mm = 8 * (2 * torch.rand(2, 1, 1) - 1)
    later = replace(after, motion_mm=draw_motion(after.slices, after.view, after.chance, FRAMES, SIZE // 2) + shift_mm)
    batch = scanned(before, seed)
    native = t1moco.process(series_of(before, batch), method=method, device="cpu")
    post = t1moco.process(series_of(later, scanned(later, seed)), method=method, device="cpu")

    reference = native.correction.settings.reference[0]
    labels = true_labels(batch, reference)[None]
    ring = Ring.find(labels[0], GEOMETRY.pixel_mm)
    if ring is None:
        raise InputError("the true ventricle has no cavity")
    choices = Choices(insertions={0: ring.point(0)}, inferior_insertions={0: ring.point(120)}, levels={0: Level.MID})
    slices = (replace(native, name="native", choices=choices), replace(post, name="post"))
    study = t1moco.Study(slices, t1moco.StudyChoices(HAEMATOCRIT))
    if Parameter.ECV not in study.values:
        raise InputError(" ".join(str(flag) for _, flag in study.flags if flag.doubts_pixels) or "no pair was found")

    t1_before, t1_after = (true_t1(flawless(scene, reference), seed)[None] for scene in (before, after))
    truth = measure(t1_before, labels, GEOMETRY, choices)
    pool = truth.layout.masks[BLOOD]
    blood_change = 1 / np.nanmedian(t1_after[pool]) - 1 / np.nanmedian(t1_before[pool])
    true_ecv = tabulate(100 * (1 - HAEMATOCRIT) * (1 / t1_after - 1 / t1_before) / blood_change, truth.layout)
    rows, flagged = [], any(flag.doubts_pixels for _, flag in study.flags)
    for number in range(7, 13):
        t1, found = (study.values[each].get(number, _MISSING) for each in (Parameter.T1_NATIVE, Parameter.ECV))
        true = true_ecv.segment_means.get(number, np.nan)
        t1_error = 100 * (t1.mean / truth.segment_means.get(number, np.nan) - 1)
        rows.append((t1_error, found.mean - true, (found.from_regions or np.nan) - true, found.doubted, flagged))
    return np.array(rows)


def summary(differences: np.ndarray, target: float) -> str:
    """A segment with no value counts as the worst."""
    sizes = np.nan_to_num(np.abs(differences), nan=np.inf)
    median, high = np.quantile(sizes, (0.5, 0.95), method="nearest")
    return f"median {median:.2f}, 95th percentile {high:.2f}, {np.mean(sizes <= target):.0%} within {target:g}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("anatomy", type=Path, help="the labelled cine slices, or the file prepared from them")
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--method", default="auto")
    arguments = parser.parse_args()
    anatomy = Anatomy.load(arguments.anatomy, torch.device("cpu")).validation
    measured = []
    for seed in trange(arguments.pairs, disable=None, leave=False):
        try:
            measured.append(errors(anatomy, seed, arguments.method))
        except InputError as error:
            print(f"Pair {seed} was refused: {error}")
    segments = np.array(measured)
    doubted, flagged = segments[..., 3] > 0, segments[:, 0, 4] > 0
    print(f"{(~flagged).sum()} of {arguments.pairs} pairs have no flag")
    for title, chosen in (("Not doubted", ~doubted & ~flagged[:, None]), ("Others", doubted | flagged[:, None])):
        print(f"{title}: {chosen.sum()} segments")
        if chosen.any():
            for column, name in enumerate(("T1 error, %", "ECV error, points", "ECV from the regions' T1, points")):
                print(f"  {name}:", summary(segments[chosen][:, column], 1.5))


if __name__ == "__main__":
    main()
