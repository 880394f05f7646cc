"""A record of the engine's schema, kept in the scene: its images as ordinary nodes, and the rest as JSON."""

import json
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from t1moco import Geometry, InputError
from t1moco.io.schema import Images, Record
from T1MotionCorrectionLib.scene import space
from T1MotionCorrectionLib.scene.holder import Holder
from T1MotionCorrectionLib.scene.space import Node
from T1MotionCorrectionLib.steps import Steps, at_once

VOLUME, SEQUENCE = "vtkMRMLScalarVolumeNode", "vtkMRMLSequenceNode"
STORED = "T1MotionCorrection.Stored"
_TITLES = {
    "source.t1_scanner": "T1 from the scanner",
    "result.t1_sd": "T1 SD",
    "result.t1_star": "apparent T1",
    "result.t1_uncorrected": "T1, uncorrected",
    "result.corrected": "corrected frames",
    "result.jacobian": "Jacobian",
    "result.labels": "automatic labels",
    "ecv.ecv": "ECV",
    "ecv.labels": "labels of the ECV map",
    "ecv.regions": "regions of the ECV map",
    "ecv.t1_native": "native T1 of the ECV map",
    "ecv.t1_post": "post-contrast T1, aligned",
    "imported.by_frame": "imported contours of frames",
    "imported.by_slice": "imported contours of slices",
}


class AlteredError(InputError):
    """A node is no longer what was stored, so nothing may be derived from it."""


class Stored:
    def __init__(self, holder: Holder, key: str, decode: Callable[[Record, Images], Any]) -> None:
        self._holder, self._key, self._decode = holder, key, decode
        self._value: Any = None
        self._stamp: object = None
        self._parts: list[Node] = []
        self._checked: object = None

    def write(self, record: Record, images: Images, mark: str = "") -> None:
        at_once(self.writing(record, images, mark))

    def writing(self, record: Record, images: Images, mark: str = "") -> Steps[None]:
        """`mark` goes into the name of every node. If the steps are broken off, nothing is left."""
        self.clear()
        receipts = {}
        try:
            for stem, image in images.items():
                yield from self._put(f"{self._key}.{stem}", image, mark)
                receipts[stem] = [image.shape, image.dtype.name, checksum(image)]
                yield
        except BaseException:
            self.clear()
            raise
        self._holder.set_option(self._key, {"record": record, "images": receipts})
        self._value, self._stamp = self._decode(self._content()["record"], images), self._current_stamp()

    def amend(self, record: Record) -> None:
        """Replaces these keys of the record, and keeps the images."""
        content = self._content()
        self._holder.set_option(self._key, content | {"record": content["record"] | record})

    def move_to(self, other: "Stored", mark: str) -> None:
        """`mark` is added to the name of every node."""
        other.clear()
        for stem in self._content()["images"]:
            self._holder.rename(f"{self._key}.{stem}", f"{other._key}.{stem}")
        for node in self._holder.all(other._key):
            node.SetName(f"{node.GetName()} ({mark})")
        self._holder.node.SetParameter(other._key, self._holder.node.GetParameter(self._key))

    def clear(self) -> None:
        self._holder.node.UnsetParameter(self._key)
        self._holder.remove(self._key)

    def read(self) -> Any:
        """None if nothing is stored."""
        if self._checked != self._modified_times():
            self._parts, self._checked = [], None
            if not self._holder.node.GetParameter(self._key):
                self._value = self._stamp = None
            elif (stamp := self._current_stamp()) != self._stamp:
                self._value, self._stamp = self._decode(self._content()["record"], self.images()), stamp
            volumes = [volume for node in self._nodes() for volume in volumes_of(node)]
            self._parts = [*self._nodes(), *volumes, *filter(None, (each.GetImageData() for each in volumes))]
            self._checked = self._modified_times()
        return self._value

    def images(self) -> Images:
        receipts = self._content().get("images", {})
        return {stem: self._get(f"{self._key}.{stem}", *receipt) for stem, receipt in receipts.items()}

    def _content(self) -> Record:
        return json.loads(self._holder.node.GetParameter(self._key) or "{}")

    def _nodes(self) -> list[Node]:
        return [node for node in self._holder.all(self._key) if node.GetAttribute(STORED)]

    def _modified_times(self) -> object:
        """Of all that the stamp rests on. It is far quicker, but changes with a node's name or display too."""
        return [each.GetMTime() for each in (self._holder.node, slicer.mrmlScene.GetNodes(), *self._parts)]

    def _current_stamp(self) -> object:
        """Changes whenever the record may have, and costs no look at the pixels."""
        volumes = [volume for node in self._nodes() for volume in volumes_of(node) if volume.GetImageData()]
        marks = [(v.GetID(), v.GetImageData().GetMTime(), space.matrix_of(v).tobytes()) for v in volumes]
        return self._holder.node.GetParameter(self._key), marks

    def _put(self, role: str, image: np.ndarray, mark: str) -> Steps[None]:
        words = role.rpartition(".")[2].replace("_", " ").replace("t1", "T1").replace("t2", "T2").replace("r2", "R2")
        title, geometry = f"{mark} {_TITLES.get(role, words)}".strip(), self._holder.geometry
        if image.ndim == 3:
            space.fill(self._add(role, VOLUME, title), image, geometry)
        else:
            node = self._add(role, SEQUENCE, f"{title} sequence")
            yield from _fill_sequence(node, image.reshape(len(image), -1, *image.shape[-2:]), geometry)
            if image.ndim == 4 and image.dtype.kind == "f":
                self._browse(node, role, title)

    def _add(self, role: str, class_name: str, title: str) -> Node:
        node = self._holder.add(role, class_name, title)
        node.SetAttribute(STORED, "true")
        return node

    def _browse(self, sequence: Node, role: str, title: str) -> None:
        holder = self._holder
        browser = holder.get("source.browser") or holder.add("source.browser", "vtkMRMLSequenceBrowserNode", "browser")
        proxy = holder.add(f"{role}.shown", VOLUME, title)
        # Made first, or the sequence would bring a display that sets its own window on every frame.
        proxy.CreateDefaultDisplayNodes()
        proxy.GetDisplayNode().AutoWindowLevelOff()
        with slicer.util.NodeModify(browser):
            browser.AddProxyNode(proxy, sequence, False)
        slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)

    def _get(self, role: str, shape: list[int], dtype: str, expected: int) -> np.ndarray:
        node, geometry = self._holder.get(role), self._holder.geometry
        parts = [space.voxels(volume, geometry) for volume in volumes_of(node)] if node else []
        if parts and all(part is not None and part.shape == (shape[0], *shape[-2:]) for part in parts):
            image = np.stack(parts, 1).astype(dtype, copy=False)  # type: ignore[arg-type]
            if checksum(image) == expected:
                return image.reshape(shape)
        what = f"'{node.GetName()}' was changed" if node else f"A volume of {self._holder.name} was deleted"
        raise AlteredError(f"{what} outside this module.")


def checksum(image: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(image).data)


def volumes_of(node: Node) -> list[Node]:
    return [node.GetNthDataNode(i) for i in range(node.GetNumberOfDataNodes())] if node.IsA(SEQUENCE) else [node]


def _fill_sequence(sequence: Node, stack: np.ndarray, geometry: Geometry) -> Steps[None]:
    # By position: two frames may share a time, and a sequence keeps only one node for each index.
    sequence.SetIndexName("frame")
    sequence.SetIndexUnit("")
    for frame in range(stack.shape[1]):
        volume = sequence.SetDataNodeAtValue(slicer.vtkMRMLScalarVolumeNode(), str(frame + 1))
        space.fill(volume, stack[:, frame], geometry)
        yield
