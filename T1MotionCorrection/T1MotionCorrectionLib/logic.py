"""All that the panel does, for the panel and for scripts. Slices and frames count from 0.

Long work returns a `Job` at once; `job.wait()` gives its value.
"""

import tempfile
from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path
from typing import Any

from t1moco import Choices, InputError, Result, Synthetic
from t1moco.io.reading import Paths
from T1MotionCorrectionLib import application, install
from T1MotionCorrectionLib.library import Library
from T1MotionCorrectionLib.review import Review
from T1MotionCorrectionLib.scene import ecv_map, manual, measuring, results
from T1MotionCorrectionLib.scene.case import Case
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.space import Node
from T1MotionCorrectionLib.scene.tables import Rows
from T1MotionCorrectionLib.steps import Steps
from T1MotionCorrectionLib.worker import jobs
from T1MotionCorrectionLib.worker.client import Job, Worker, remove_folder
from T1MotionCorrectionLib.worker.loading import Contents
from T1MotionCorrectionLib.worker.studies import Request

_CHANGED = "The scan was changed or removed during the run, so the result was discarded."


class Logic(Library):
    def __init__(self) -> None:
        super().__init__()
        self.progress_listeners: list[Callable[[], None]] = []
        self.worker = Worker(self._on_progress)
        self.review = Review(self, self.worker, self._submit)
        self.devices: dict[str, str] = {}
        """Their descriptions by name, the default first; empty until the worker has started."""

    def warm_up(self) -> None:
        """Starts the worker ahead of need, unless that would take an install."""
        if not self.worker.is_running and not install.missing():
            self.worker.submit("", jobs.warm_up, (), self.devices.update)

    def start_loading(self, read: Callable[[Path], Contents], folder: Path, case: Case | None = None) -> Job:
        """By a function of `loading`, while the window stays free. Gives the new entries, or the saved cases."""
        return self.worker.submit("Loading", read, (folder,), lambda found: found.saved or self.taking_in(found, case))

    def correct(self, scan: Scan, method: str = "auto", **settings: Any) -> Job:
        """The keywords are the engine's `Settings`, less the frames, which `leave_out` and `hold_still` choose."""
        if not scan.series:
            raise InputError("A finished map has no frames to correct.")
        scan.set_option("settings", settings := settings | {"method": method})
        settings |= {"dropped": scan.dropped, "kept": scan.frames_by_slice("kept")}
        settings["reference"] = results.held_references(scan)
        if method == measuring.FOLLOWS_OUTLINES:
            settings["outlines"] = measuring.manual_labels(scan)
        return self._submit("Correcting", jobs.correct, (scan.series, settings), _installer(scan))

    def outline(self, scan: Scan) -> Job:
        """Finds the contours of a finished map."""
        if scan.series:
            raise InputError("This scan gets its contours when it is corrected.")
        return self._submit("Finding the contours", jobs.outline, (scan.source,), _installer(scan))

    def leave_out(self, scan: Scan, k: int, frames: Collection[int]) -> None:
        """Replaces the slice's dropped frames, and withdraws the result."""
        self._change(scan, "dropped", k, sorted(map(int, frames)) or None)
        self._change(scan, "kept", k, sorted(set(scan.frames_by_slice("kept").get(k, ())) - set(frames)) or None)

    def put_back(self, scan: Scan, k: int, frame: int) -> None:
        """Keeps the frame in, even if the engine finds it at fault, and withdraws the result."""
        self.leave_out(scan, k, set(scan.dropped.get(k, ())) - {frame})
        self._change(scan, "kept", k, sorted({*scan.frames_by_slice("kept").get(k, ()), frame}))

    def hold_still(self, scan: Scan, k: int, frame: int | None) -> None:
        """Chooses the slice's reference frame, or leaves that to the method, and withdraws the result."""
        self._change(scan, "chosen_reference", k, frame)

    def measure_with(self, scan: Scan, **choices: Any) -> None:
        """Sets `offset_percent`, `reference_range` or `levels`, as in the engine's `Choices`."""
        if unknown := set(choices) - {"offset_percent", "reference_range", "levels"}:
            raise TypeError(f"measure_with() does not take {', '.join(unknown)}")
        Choices(**choices).check_fit(scan.shape)
        for name, value in choices.items():
            scan.set_option(name, value)

    def compare_with(self, scan: Scan, contours: Paths | Node) -> Rows:
        """Takes manual contours from files or a segmentation node, and gives the table of their agreement."""
        (manual.pick if hasattr(contours, "GetSegmentation") else manual.import_files)(scan, contours)
        self.workspace.touch(scan)
        return self.workspace.assessment(scan).comparison

    def findings(self, scan: Scan) -> Result:
        """The scan's map with its measurements and flags, within the contours as they are now."""
        if not (edited := scan.in_scene and measuring.edited(scan)):
            raise InputError("This scan has no result, or it was withdrawn by a change. Correct it first.")
        return edited

    def compute_ecv(self, native: Scan, post: Scan, haematocrit: float | Synthetic) -> Job:
        pair = ecv_map.pair_of(native, post)
        native.stored["ecv"].clear()

        def accept(ecv: Result) -> Result:
            if ecv_map.basis(ecv_map.pair_of(native, post)) != ecv_map.basis(pair):
                raise InputError(_CHANGED)
            ecv_map.install(native, post, ecv)
            return ecv

        return self._submit("Computing ECV", jobs.compute_ecv, (*pair, haematocrit), accept)

    def save(self, scan: Scan | Case, out: str | Path, overwrite: bool = False, ecv: bool = False) -> Job:
        """Writes the folder of a scan's result, of its ECV map, or of a case's study: maps, reports and DICOM."""
        return self._submit("Saving", jobs.save, (self._subject(scan, ecv), Path(out).absolute(), overwrite))

    def export_dicom(self, scan: Scan | Case, out: str | Path, overwrite: bool = False, ecv: bool = False) -> Job:
        arguments = (self._subject(scan, ecv), Path(out).absolute(), overwrite)
        return self._submit("Exporting", jobs.export_dicom, arguments)

    def export_to_database(self, scan: Scan | Case, ecv: bool = False) -> Job:
        def accept(out: Path) -> None:
            if not application.copy_into_dicom_database(out):
                raise InputError("Slicer's DICOM database cannot be used. Open the DICOM module to see why.")

        subject = self._subject(scan, ecv)
        return self._through_folder(
            lambda out: self._submit("Exporting", jobs.export_dicom, (subject, out, False), accept)
        )

    def send(self, scan: Scan | Case, only: Collection[str] = (), ecv: bool = False, **archive: Any) -> Job:
        """By C-STORE. The keywords are `host`, `port`, `called_title` and `calling_title`; `only` names series."""
        subject = self._subject(scan, ecv)
        return self._through_folder(lambda out: self._submit("Sending", jobs.send, (subject, out, archive, only)))

    def cancel(self) -> None:
        self.worker.stop()

    def close(self) -> None:
        self.workspace.close()
        self.worker.stop()

    def _submit(self, title: str, function: Callable, arguments: tuple, accept: Callable = lambda value: value) -> Job:
        install.complete()
        self.warm_up()
        return self.worker.submit(title, function, arguments, accept)

    def _through_folder(self, start: Callable[[Path], Job]) -> Job:
        folder = Path(tempfile.mkdtemp(prefix="t1moco-", dir=application.temporary_folder()))
        job = start(folder / "dicom")
        job.on_end.append(lambda reply: remove_folder(folder))
        return job

    def _subject(self, scan: Scan | Case, ecv: bool) -> Result | Request:
        install.complete()
        if isinstance(scan, Case):
            self.review.check_whole(scan)
            return self.review.request(scan)
        if not (subject := ecv_map.current(scan, self.workspace.scans) if ecv else self.findings(scan)):
            raise InputError("This scan has no ECV map, or it was withdrawn by a change. Compute it first.")
        return subject

    def _change(self, scan: Scan, option: str, k: int, value: object) -> None:
        old = scan.option(option, {})
        new = {index: each for index, each in (old | {k: value}).items() if each is not None}
        if new != old:
            results.withdraw(scan)
            scan.set_option(option, new)

    def _on_progress(self) -> None:
        for listener in self.progress_listeners:
            listener()

    def _on_scene_close(self) -> None:
        super()._on_scene_close()
        self.review.worklist = []
        if any(job.title for job in self.worker.jobs):
            self.cancel()


def _installer(scan: Scan) -> Callable[[Result], Steps[Scan]]:
    inputs = _inputs(scan)

    def accept(result: Result) -> Steps[Scan]:
        with closing(results.install(scan, result)) as steps:
            for _ in steps:
                yield
                if not scan.in_scene or _inputs(scan) != inputs:
                    raise InputError(_CHANGED)
        return scan

    return accept


def _inputs(scan: Scan) -> list[str]:
    return [scan.node.GetParameter(name) for name in ("source", "dropped", "kept", "chosen_reference")]
