"""One scan in the scene, with its result."""

import zlib
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar
from weakref import WeakValueDictionary

import numpy as np
import slicer
from pydicom import Dataset

from t1moco import T1, Correction, DicomSource, Map, Result, Series
from t1moco.io import schema
from t1moco.io.contours import Outlines, Target
from t1moco.io.schema import Images, Record
from T1MotionCorrectionLib.application import SCAN_ATTRIBUTE
from T1MotionCorrectionLib.scene import hierarchy, migration
from T1MotionCorrectionLib.scene.holder import Holder
from T1MotionCorrectionLib.scene.space import Node
from T1MotionCorrectionLib.scene.stored import AlteredError, Stored
from T1MotionCorrectionLib.steps import Steps

FORMAT_VERSION = "2"
READABLE_VERSIONS = ("1", FORMAT_VERSION)


class Scan(Holder):
    _by_node: ClassVar[WeakValueDictionary[Node, "Scan"]] = WeakValueDictionary()

    def __init__(self, node: Node, folder: int = 0) -> None:
        super().__init__(node, folder)
        self._by_node[node] = self
        decoders = {
            "source": _decode_source,
            "result": self._decode_map,
            "earlier": self._decode_map,
            "ecv": self._decode_map,
            "imported": _outlines,
        }
        self.stored = {key: Stored(self, key, decode) for key, decode in decoders.items()}
        self.notice = ""
        """What happened to the scan that the user did not ask for."""
        self.history: list[np.ndarray] = []
        """The contours after each edit since the result came."""
        if node.GetAttribute(SCAN_ATTRIBUTE) == "1":
            node.SetAttribute(SCAN_ATTRIBUTE, FORMAT_VERSION)
            migration.migrate(self)

    @classmethod
    def of(cls, node: Node) -> "Scan":
        """Always the same object for one node."""
        return cls._by_node.get(node) or cls(node)

    @classmethod
    def creating(cls, source: Series | Map, origin: str = "", anonymous: bool = False) -> Steps["Scan"]:
        """`origin` tells apart scans that name no patient. If the steps are broken off, nothing is left."""
        name = slicer.mrmlScene.GenerateUniqueName(source.name)
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", name)
        dicom = None if anonymous else source.dicom
        scan = cls(node, folder := hierarchy.new_folder(name, dicom))
        scan.set_option("geometry", schema.encode_geometry(source.geometry))
        scan.set_option("label", _label(source, dicom, origin))
        record, images = schema.encode_series(source) if isinstance(source, Series) else schema.encode(source)
        record |= {"dicom": source.dicom and schema.encode_source(source.dicom)}
        try:
            yield from scan.stored["source"].writing(record, images)
        except BaseException:
            scan.discard(node)
            hierarchy.remove_empty(folder)
            raise
        node.SetAttribute(SCAN_ATTRIBUTE, FORMAT_VERSION)
        return scan

    @property
    def label(self) -> str:
        return self.option("label")

    @cached_property
    def target(self) -> Target:
        return Target.of(self.source)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of a map: (slice, y, x)."""
        return self.target.shape[:1] + self.target.shape[2:]

    @property
    def is_readable(self) -> bool:
        """False from the moment that its nodes are changed or deleted, until the workspace has dealt with that."""
        try:
            self.result  # noqa: B018
        except AlteredError:
            return False
        return self.in_scene and not slicer.mrmlScene.IsBatchProcessing()

    @property
    def source(self) -> Series | Map:
        return self.stored["source"].read()

    @property
    def source_images(self) -> Images:
        """Those of a result that the scan holds already."""
        source = self.source
        return schema.encode_series(source)[1] if isinstance(source, Series) else {source.quantity.stem: source.values}

    @property
    def series(self) -> Series | None:
        """None for a map that came without its frames."""
        return source if isinstance(source := self.source, Series) else None

    @property
    def result(self) -> Result | None:
        """The map as the engine or the scanner made it, without the user's edits."""
        source = self.source
        return self.stored["result"].read() or (source if isinstance(source, Result) else None)

    @property
    def correction(self) -> Correction | None:
        return result.correction if (result := self.result) else None

    @property
    def is_mapped(self) -> bool:
        """It has been corrected or outlined, or needs neither."""
        if not (self.is_readable and (result := self.result)):
            return False
        return result.labels is not None or result.quantity != T1 or bool(self.get("drawn.contours"))

    @property
    def token(self) -> str:
        """Names its result, without the user's edits."""
        return f"{zlib.crc32((self.node.GetParameter('source') + self.node.GetParameter('result')).encode()):x}"

    @property
    def study_uid(self) -> str:
        return str(dicom.header.get("StudyInstanceUID", "")) if (dicom := self.source.dicom) else ""

    @property
    def t1_node(self) -> Node:
        return self.get("result.t1") or self.get("source.t1") or self.get("source.t2")

    def frames_by_slice(self, option: str) -> dict[int, tuple[int, ...]]:
        return {k: tuple(frames) for k, frames in self.option(option, {}).items()}

    @property
    def dropped(self) -> Mapping[int, tuple[int, ...]]:
        """By slice, the frames that the user left out."""
        return self.frames_by_slice("dropped")

    @property
    def left_out(self) -> Mapping[int, tuple[int, ...]]:
        """The same, with those that the engine left out unasked."""
        return correction.settings.dropped if (correction := self.correction) else self.dropped

    @property
    def reference(self) -> Mapping[int, int]:
        """By slice, the frame in whose position the maps lie, or last lay."""
        return self.option("reference", {}) if self.series else dict.fromkeys(range(self.shape[0]), 0)

    @property
    def browser(self) -> Node:
        return self.get("source.browser")

    @property
    def frame(self) -> int:
        return max(self.browser.GetSelectedItemNumber(), 0) if self.browser else 0

    def _decode_map(self, record: Record, images: Images) -> Result:
        own = images if "haematocrit" in record else self.source_images | images
        return Result.of(schema.decode(record, own, self.source.dicom))


def _decode_source(record: Record, images: Images) -> Series | Result:
    dicom = record["dicom"] and schema.decode_source(record["dicom"])
    if "frames" in images:
        return schema.decode_series(record, images, dicom)
    return Result.of(schema.decode(record, images, dicom))


def _outlines(record: Record, images: Images) -> Outlines:
    points = {name: {k: (x, y) for k, x, y in record.get(name, ())} for name in ("insertions", "inferior_insertions")}
    return Outlines(images["by_frame"], images["by_slice"], tuple(record["notes"]), **points)


def _label(source: Series | Map, dicom: DicomSource | None, origin: str) -> str:
    header = dicom.header if dicom else Dataset()
    patient = [
        str(header.get(keyword) or "").replace("^", " ") for keyword in ("PatientName", "PatientID", "StudyDate")
    ]
    return " · ".join(filter(None, [*patient, origin, source.name, source.description]))
