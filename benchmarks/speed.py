"""Each feature's time on small, usual and large DICOM studies, on an idle machine: python -m benchmarks.speed"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import t1moco
from t1moco.analysis.comparison import compare
from t1moco.analysis.ecv import ecv
from Testing.support import dicom_builder, hearts

STUDIES = ((1, 128, 2.0), (3, 256, 1.4), (12, 384, 0.94))
"""Slices, pixels across, and their size in mm."""
OTHER_FILES = 5000


def write_scan(folder: Path, slices: int, size: int, pixel_mm: float, post: bool) -> None:
    heart = hearts.draw(post=post, pixel_mm=(pixel_mm, pixel_mm), size=size, slices=slices, noise=0.01)
    images = []
    for k, frames in enumerate(heart.frames):
        scan = dicom_builder.Scan(
            tuple(hearts.TIMES), 10 * k, clock_s=36000 + 900 * post, pixel_mm=(pixel_mm, pixel_mm)
        )
        frames[1::2] = frames[1::2][:, [*range(2, size), 0, 1]]  # a breath, so that there is something to correct
        images += dicom_builder.classic(scan, series=1 + post, first_number=1 + len(images), pixels=frames)
    dicom_builder.save(folder, images)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def command(*arguments: object) -> float:
    line = [sys.executable, "-m", "t1moco", *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL))


def timings(folder: Path) -> Iterator[tuple[str, float]]:
    native, post, out = folder / "native", folder / "post", folder / "out"
    yield "`t1moco list`", command("list", native)
    yield "`t1moco run`", command("run", native, "-o", out)
    command("run", post, "-o", folder / "post-out")
    yield "`t1moco measure`", command("measure", out)
    yield "`t1moco ecv`", command("ecv", out, folder / "post-out", "--hct", 0.42, "-o", folder / "ecv")
    yield "`t1moco compare`", command("compare", out / "labels.nii.gz", folder / "post-out" / "labels.nii.gz")

    (series,) = t1moco.read(native)
    result, enhanced = t1moco.process(series), t1moco.load(folder / "post-out")
    assert result.labels is not None
    warm = {
        "`read`": lambda: t1moco.read(native),
        "`process`": lambda: t1moco.process(series),
        "`Result.save`": lambda: result.save(out, overwrite=True),
        "`load`": lambda: t1moco.load(out),
        "Measurements and flags": lambda: replace(result).flags,
        "`compare`": lambda: compare(result.labels, enhanced.labels, series.geometry.pixel_mm),
    }
    for name, work in warm.items():
        yield name, min(seconds(work) for _ in range(2))
    yield "`ecv`", seconds(lambda: ecv(result, enhanced, 0.42))  # once, as a second call remembers the alignment


def crowded_listing(folder: Path) -> float:
    cine = dicom_builder.Scan(shape=(256, 256))
    pixels = cine.frames[0]
    for series in range(10, 10 + OTHER_FILES // 25):
        phases = (
            dicom_builder.image(cine, pixels, series, n, SeriesDescription="cine", TriggerTime=30 * n)
            for n in range(25)
        )
        dicom_builder.save(folder / f"cine{series}", list(phases))
    write_scan(folder / "mapping", *STUDIES[1], post=False)
    return command("list", folder)


def main() -> None:
    columns = []
    for study in STUDIES:
        with tempfile.TemporaryDirectory() as scratch:
            for post in (False, True):
                write_scan(Path(scratch, "post" if post else "native"), *study, post)
            columns.append(dict(timings(Path(scratch))))
    print("| Seconds |", " | ".join(f"{slices} × {size}²" for slices, size, _ in STUDIES), "|\n" + "|---" * 4 + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.2f}" for column in columns), "|")
    with tempfile.TemporaryDirectory() as scratch:
        print(f"\n`t1moco list` among {OTHER_FILES} other files: {crowded_listing(Path(scratch)):.1f} s")


if __name__ == "__main__":
    main()
