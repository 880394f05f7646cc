"""Scores what `python -m training.ablations` trained, on every other slice of the real free-breathing scans.

python -m benchmarks.ablations DATA RUNS
"""

import csv
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import torch

from benchmarks.methods import cell, slices_in
from benchmarks.scores import Correction, Scores, against_labels
from t1moco import Series
from t1moco.motion.methods import REGISTRATIONS
from t1moco.motion.resampling import resample, unfold
from t1moco.motion.task import Task
from t1moco.networks.store import Networks
from training.ablations import VARIANTS

_METHODS = {"regn": "rsmoco", "disq": "disq"}
_ON_REAL_SCANS = ("Dice", "SD error, ms")
_ON_SIMULATION = {"Folded pixels a field": "validation_folded_px", "Codes agree": "validation_heart_agreement"}


@torch.no_grad()
def registered(method: str, series: Series, weights: Path) -> Correction:
    """Without the fits and contours that `process` adds."""
    frames, times_ms = (torch.tensor(each[0]).float() for each in (series.frames, series.times_ms))
    task = Task(frames, times_ms, series.sequence, series.geometry.pixel_mm, networks=Networks(weights))
    fields, _ = unfold(REGISTRATIONS[method](task).fields)
    return Correction(fields, resample(frames, fields).abs(), np.nan)


def score_run(model: str, run: Path, slices: list[tuple[Series, np.ndarray]]) -> Scores:
    rows = [against_labels(series, labels, registered(_METHODS[model], series, run)) for series, labels in slices]
    with (run / f"{model}.csv").open(encoding="utf-8") as curves:
        *_, last = csv.DictReader(curves)
    simulated = {name: float(last[column]) for name, column in _ON_SIMULATION.items() if column in last}
    return {name: np.mean([row[name] for row in rows]) for name in _ON_REAL_SCANS} | simulated


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    arguments = parser.parse_args()
    slices, columns = list(slices_in(arguments.data / "stone", "labels"))[::2], (*_ON_REAL_SCANS, *_ON_SIMULATION)
    print("| Variant |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for model, variants in VARIANTS.items():
        for variant in variants:
            seeds = [score_run(model, run, slices) for run in sorted((arguments.runs / variant).iterdir())]
            cells = (cell([scores[name] for scores in seeds if name in scores]) for name in columns)
            print(f"| `{variant}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
