"""A scan's pulse sequence and times, and series that Slicer holds as sequences.

Every change goes through the engine's reader, with its checks.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import slicer
from numpy.typing import ArrayLike

from t1moco import Geometry, InputError, Sequence, Series
from t1moco.io import schema
from t1moco.io.reading import Candidate, index_times, looks_signed, survey
from T1MotionCorrectionLib import application
from T1MotionCorrectionLib.scene import hierarchy, results, space
from T1MotionCorrectionLib.scene.scan import Scan
from T1MotionCorrectionLib.scene.space import Node
from T1MotionCorrectionLib.scene.stored import STORED, volumes_of


def candidate_of(series: Series, name: str, description: str) -> Candidate:
    """For frames that are already in memory, with their times and sequence left open."""
    return Candidate(
        name,
        description,
        (Path(name),),
        slices=series.frames.shape[0],
        frames=series.frames.shape[1],
        times_ms=None,
        sequence=None,
        read_pixels=lambda sequence, times: replace(series, sequence=sequence, times_ms=times),
        why_no_times="it does not come from DICOM files, so it has no times",
        why_no_sequence="it does not name its sequence",
    )


def files_of(entry: Scan | Candidate) -> tuple[Path, ...]:
    return tuple(map(Path, entry.option("found", {}).get("files", ()))) if isinstance(entry, Scan) else entry.files


def change(scan: Scan, sequence: Sequence | str | None, times_ms: ArrayLike | None) -> None:
    """Withdraws the result, unless nothing changes."""
    if not (old := scan.series):
        raise InputError("A finished map has no times to change.")
    sequence, times_ms = sequence or old.sequence, old.times_ms if times_ms is None else times_ms
    if old.dicom:
        new = _read_again(old, files_of(scan), sequence, times_ms)
    else:
        notes = tuple(note for note in old.notes if not note.startswith("The input says"))
        doubts = {code: text for code, text in old.doubts.items() if code not in ("time_order", "trigger_times")}
        found = scan.option("found")
        new = replace(
            candidate_of(replace(old, notes=notes, doubts=doubts), old.name, old.description),
            files=files_of(scan),
            sequence=found["sequence"] and Sequence(found["sequence"]),
            times_ms=found["times_ms"] and np.array(found["times_ms"]),
            times_source=found["times_source"],
            doubts=tuple(found.get("doubts", ())),
        ).load(sequence, times_ms)
    if new.sequence != old.sequence or not np.array_equal(new.times_ms, old.times_ms):
        results.withdraw(scan)
        scan.stored["source"].amend(schema.encode_series(replace(new, name=old.name))[0])


def _read_again(old: Series, files: tuple, sequence: Sequence | str, times_ms: ArrayLike) -> Series:
    """The vendor's T1 factor depends on the sequence, and only the files tell it."""
    candidates = survey(files).candidates if all(file.exists() for file in files) else ()
    for candidate in candidates:
        if np.array_equal((new := candidate.load(sequence, times_ms)).frames, old.frames):
            return new
    raise InputError("The scan's DICOM files have moved or changed. Load it again to change its times or sequence.")


def sequences_in_scene() -> list[Node]:
    return [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLSequenceNode")
        if node.GetDataNodeClassName() == "vtkMRMLScalarVolumeNode" and not node.GetAttribute(STORED)
    ]


def dicom_files(sequence: Node) -> list[Path]:
    """The files that it was loaded from. Only they tell the times, the vendor's T1 factor and the patient."""
    if listed := sequence.GetAttribute("MultiVolume.FrameFileList"):
        return [Path(name) for name in listed.split(",")]
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForSequenceNode(sequence)
    nodes = [sequence, browser and browser.GetProxyNode(sequence), *volumes_of(sequence)]
    uids = dict.fromkeys(uid for node in nodes if node for uid in hierarchy.instance_uids(node))
    files = [application.dicom_file(uid) for uid in uids]
    if not all(files):
        raise InputError(f"The files of '{sequence.GetName()}' are no longer in Slicer's DICOM database.")
    return [Path(name) for name in files]


def candidate_of_sequence(sequence: Node) -> Candidate:
    """Its times are its index's, unless that merely counts the frames."""
    bare = candidate_of(_bare_series(sequence), "sequence", sequence.GetName())
    index = " ".join(map(sequence.GetNthIndexValue, range(bare.frames)))
    if times := index_times({"axis 0 index values": index}):
        return replace(bare, times_ms=np.tile(times, (bare.slices, 1)), times_source="the sequence's index")
    return bare


def _bare_series(sequence: Node) -> Series:
    """Its pixels and position alone. The times and the sequence are placeholders, for the user to replace."""
    volumes = volumes_of(sequence)
    if not volumes or not all(volume.GetImageData() for volume in volumes):
        raise InputError(f"'{sequence.GetName()}' has frames without pixels.")
    affine = np.diag([*space.RAS_SIGNS, 1]) @ space.matrix_of(volumes[0])
    geometry = Geometry(affine, volumes[0].GetSpacing()[2])
    frames = [space.voxels(volume, geometry) for volume in volumes]
    if any(frame is None for frame in frames) or len({np.shape(frame) for frame in frames}) > 1:  # type: ignore[arg-type]
        raise InputError(f"The frames of '{sequence.GetName()}' differ in size or position.")
    stack = np.stack(frames, 1).astype(np.float32)  # type: ignore[arg-type]
    return Series(stack, np.zeros(stack.shape[:2]), Sequence.MOLLI, geometry, signed=looks_signed(stack))
