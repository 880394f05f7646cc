"""How responsive the Slicer module is: [SLICER=…] python -m benchmarks.panel [EXAMINATION]

EXAMINATION is a DICOM folder; by default, twelve drawn slices of 384². It is loaded, corrected and saved, and twenty
copies of that are then reviewed. Times include drawing, which a virtual display does in software.
"""

import gc
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from Testing.module.launch import run_script

CASES = 20
Desk = Any
"""It, and Qt, can be imported only inside the application."""


def timed(desk: Desk, title: str, action: Callable[[], object]) -> None:
    """From the action until all is drawn, with the longest time for which the window took no input."""
    import qt

    ticks, clock = [time.perf_counter()], qt.QTimer()
    clock.connect("timeout()", lambda: ticks.append(time.perf_counter()))
    clock.start(1)
    action()
    desk.settle()
    clock.stop()
    gaps_ms = 1000 * np.diff([*ticks, time.perf_counter()])
    assert not desk.user.errors, desk.user.errors
    print(f"| {title} | {gaps_ms.sum() / 1000:.1f} | {gaps_ms.max():.0f} | {(gaps_ms > 100).sum()} |", flush=True)


def frame_change_ms(desk: Desk, frame: int) -> tuple[float, float]:
    """Until the scene has the frame, and until it is drawn."""
    import slicer

    start = time.perf_counter()
    desk.user.slide("frame", frame)
    in_scene = time.perf_counter()
    slicer.util.forceRenderAllViews()
    drawn = time.perf_counter()
    desk.settle()
    return 1000 * (in_scene - start), 1000 * (drawn - start)


def resident_megabytes(pid: int) -> float:
    """On Linux."""
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def review(desk: Desk, saved: Path, count: int) -> None:
    import slicer

    for number in range(count + 1):
        shutil.copytree(saved, saved.with_name("cohort") / f"{number:02}", copy_function=os.link)
    slicer.mrmlScene.Clear()
    desk.settle()
    timed(desk, "Open a saved case", lambda: desk.user.click("folder", str(saved.with_name("cohort"))))
    desk.type("reader", "A. Reader")
    memory = []
    for number in range(1, count + 1):
        if number == 2:
            timed(desk, "Approve, save and open the next", lambda: desk.user.click("next"))
        else:
            desk.click("next")
        gc.collect()
        sizes = (resident_megabytes(pid) for pid in (os.getpid(), desk.logic.worker.pid))
        memory.append("{:.0f} + {:.0f} ({})".format(*sizes, slicer.mrmlScene.GetNumberOfNodes()))
    print("MB in Slicer + its worker (nodes), after each case:", *memory, sep="\n  ")


def main(examination: str = "", cases: str = str(CASES)) -> None:
    from benchmarks.speed import STUDIES, write_scan
    from Testing.module.desk import Desk

    desk, scratch = Desk(), Path(tempfile.mkdtemp())
    if not examination:
        write_scan(examination := scratch / "in", *STUDIES[-1], post=False)
    desk.user.wait_until(lambda: not desk.logic.worker.jobs)
    print("| Action | Seconds | Longest stall, ms | Stalls over 100 ms |\n|---|---|---|---|")
    timed(desk, "Load", lambda: desk.user.click("folder", str(examination)))
    timed(desk, "Correct and map", lambda: desk.user.click("correct"))
    timed(desk, "Change the haematocrit", lambda: desk.user.type("haematocrit", "42"))
    timed(desk, "Go to another slice", lambda: desk.user.slide("slice", 0))
    timed(desk, "Show the motion's views", lambda: desk.user.reveal("map"))
    changes = zip(*(frame_change_ms(desk, frame % 8) for frame in range(1, 25)), strict=True)
    timed(desk, "Export the study", lambda: desk.user.click("save", str(scratch)))
    if int(cases):
        review(desk, scratch / "study-result", int(cases))
    print(
        "A change of frame takes a median of {:.0f} ms, and {:.0f} ms with drawing.".format(
            *map(statistics.median, changes)
        )
    )


if __name__ == "__main__":
    run_script(__spec__.name)
