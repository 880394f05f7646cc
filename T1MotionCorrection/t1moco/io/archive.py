"""Sends exported objects to an archive by C-STORE."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydicom import dcmread
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, Association, evt
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from t1moco.errors import InputError
from t1moco.io.dicom.common import EQUIPMENT
from t1moco.io.integrity import read_whole_dicom
from t1moco.io.reading.files import silence_dicom

_DAMAGED = UID("")
"""In place of a class."""


@dataclass(frozen=True)
class Archive:
    host: str
    port: int
    called_title: str = "ANY-SCP"
    calling_title: str = "T1MOCO"
    timeout_s: float = 30.0


@dataclass(frozen=True)
class Delivery:
    path: Path
    stored: bool
    remark: str = ""
    """Why it was not stored, or the archive's warning."""


def exported_objects(folder: Path, only: Collection[str] = ()) -> dict[Path, UID]:
    """Our own objects under the folder, with their classes, and damaged ones. `only` names series by their folders."""
    objects = {}
    for path in sorted(folder.rglob("*.dcm")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not hidden and (not only or path.parent.name in only):
            if (dataset := read_whole_dicom(path)) is None:
                objects[path] = _DAMAGED
            elif dataset.get("Manufacturer") == EQUIPMENT["Manufacturer"]:
                objects[path] = dataset.SOPClassUID
    if missing := sorted(set(only) - {path.parent.name for path in objects}):
        raise InputError(f"{folder}: has no exported series named {', '.join(missing)}")
    if not objects:
        raise InputError(f"{folder}: holds no DICOM objects that t1moco exported")
    return objects


def send(objects: dict[Path, UID], archive: Archive) -> Iterator[Delivery]:
    """Tells of each object in turn. One that is refused, or loses the connection, does not hold up the others."""
    association = None
    try:
        for path, sop_class in objects.items():
            if sop_class == _DAMAGED:
                yield Delivery(path, False, "the file is truncated or damaged; save the result again")
                continue
            if association is None or (association.accepted_contexts and not association.is_established):
                association = _associate(archive, set(objects.values()) - {_DAMAGED})
            yield _store(association, path, sop_class)
    finally:
        if association:
            association.release()


def _associate(archive: Archive, classes: set[UID]) -> Association:
    try:
        caller = AE(archive.calling_title)
        caller.connection_timeout = caller.acse_timeout = caller.dimse_timeout = archive.timeout_s
        for sop_class in sorted(classes):
            caller.add_requested_context(sop_class, [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
        handlers: list[evt.EventHandlerType] = [(evt.EVT_PDU_RECV, _note_refusal)]
        return caller.associate(archive.host, archive.port, ae_title=archive.called_title, evt_handlers=handlers)
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"{archive.host}:{archive.port}: {error}") from error


def _note_refusal(event: evt.Event) -> None:
    """pynetdicom takes a refusal for a failed connection if the archive has hung up by the time that it looks."""
    if isinstance(event.pdu, A_ASSOCIATE_RJ):
        event.assoc.is_rejected = True


@silence_dicom()
def _store(association: Association, path: Path, sop_class: UID) -> Delivery:
    if any(context.abstract_syntax == sop_class for context in association.rejected_contexts):
        return Delivery(path, False, f"the archive does not take {sop_class.name}")
    if association.is_rejected:
        return Delivery(path, False, "the archive refused the connection; check both AE titles")
    if not association.is_established:
        return Delivery(path, False, "the archive could not be reached")
    try:
        status = association.send_c_store(dcmread(path)).get("Status")
    except RuntimeError:
        status = None
    if status is None:
        association.abort()
        return Delivery(path, False, "the connection was lost before the archive confirmed it")
    category = code_to_category(status)
    meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, (category, category))[1]
    return Delivery(
        path, category in ("Success", "Warning"), f"the archive answered: {meaning} ({status:04X})" if status else ""
    )
