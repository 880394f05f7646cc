"""Where people wait, against ANTs SyN and an earlier release, on an idle machine.

python -m benchmarks.waiting SCAN EXAMINATION EARLIER

SCAN has several slices, EXAMINATION is a folder for `t1moco study`, and EARLIER is a checkout of another release.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import t1moco
from benchmarks.peers import syn
from benchmarks.speed import STUDIES, seconds, write_scan

OURS = Path(__file__).parents[1]


def cold(checkout: Path, *arguments: object) -> float:
    line = [sys.executable, "-m", "t1moco", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "T1MotionCorrection")}
    return seconds(lambda: subprocess.run(line, env=environment, check=True, stdout=subprocess.DEVNULL))


def row(title: str, ours: float, against: str, theirs: float) -> None:
    print(f"| {title} | {ours:.2f} | {against} | {theirs:.1f} | {ours / theirs:.3f} |", flush=True)


def against_syn(scan: Path, examination: Path, scratch: Path) -> None:
    series = t1moco.read(scan)[0]
    ours = min(seconds(lambda: t1moco.process(series, device="cpu")) for _ in range(3)) / len(series.frames)
    slices = zip(series.frames, series.times_ms, strict=True)
    theirs = statistics.median(seconds(lambda one=one: syn(*one, series.geometry.pixel_mm[0])) for one in slices)
    row("A warm `process`, for each slice", ours, "SyN, one slice", theirs)
    study = min(cold(OURS, "study", examination, "--hct", 42, "-o", scratch / f"study{n}") for n in range(2))
    row("`t1moco study`", study, "SyN, one slice", theirs)


def against_release(earlier: Path, scratch: Path) -> None:
    for slices, size, pixel_mm in STUDIES[1:]:
        folder, runs, maps = scratch / str(size), [], []
        for name in ("native", "post"):
            write_scan(folder / name, slices, size, pixel_mm, post=name == "post")
        for number, checkout in enumerate((OURS, earlier)):
            native, post, ecv = (folder / f"{name}{number}" for name in ("native", "post", "ecv"))
            runs.append(min(cold(checkout, "run", folder / out.name[:-1], "-o", out) for out in (native, post)))
            maps.append(cold(checkout, "ecv", native, post, "--hct", 42, "-o", ecv))
        for title, (ours, theirs) in (("run", runs), ("ecv", maps)):
            row(f"`t1moco {title}`, {slices} × {size}²", ours, "The earlier release", theirs)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("scan", "examination", "earlier"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    print("| Work | Seconds | Against | Its seconds | Ratio |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        against_syn(arguments.scan, arguments.examination, Path(scratch))
        against_release(arguments.earlier, Path(scratch))


if __name__ == "__main__":
    main()
