"""Patients, studies and folders, as the Data module shows them."""

import slicer
from pydicom import Dataset

from t1moco import DicomSource
from T1MotionCorrectionLib.application import SCAN_ATTRIBUTE
from T1MotionCorrectionLib.scene.space import Node


def _tree() -> Node:
    return slicer.mrmlScene.GetSubjectHierarchyNode()


def new_folder(name: str, source: DicomSource | None) -> int:
    """Under the source's study, which it shares with whatever else Slicer has loaded of it."""
    folder = _tree().CreateFolderItem(_study(source.header) if source else _tree().GetSceneItemID(), name)
    _give_our_icon(folder)
    return folder


def _give_our_icon(item: int) -> None:
    _tree().SetItemAttribute(item, SCAN_ATTRIBUTE, "true")
    _tree().RequestOwnerPluginSearch(item)


def _study(header: Dataset) -> int:
    tree = _tree()
    study_uid = str(header.get("StudyInstanceUID", ""))
    if not (study := tree.GetItemByUID("DICOM", study_uid)):
        patient_id = str(header.get("PatientID") or f"Patient-{study_uid}")
        patient_name = str(header.get("PatientName") or "No name")
        patient = tree.GetItemByUID("DICOM", patient_id)
        if not patient or tree.GetItemAttribute(patient, "DICOM.PatientName") != patient_name:
            patient = tree.CreateSubjectItem(tree.GetSceneItemID(), patient_name)
            tree.SetItemUID(patient, "DICOM", patient_id)
            tree.SetItemAttribute(patient, "DICOM.PatientID", patient_id)
            tree.SetItemAttribute(patient, "DICOM.PatientName", patient_name)
        title = f"{header.get('StudyDescription') or 'Study'} ({header.get('StudyDate', '')})"
        study = tree.CreateStudyItem(patient, title)
        tree.SetItemUID(study, "DICOM", study_uid)
    return study


def file_under(folder: int, node: Node) -> None:
    tree = _tree()
    tree.SetItemParent(item := tree.GetItemByDataNode(node) or tree.CreateItem(folder, node), folder)
    if node.IsA("vtkMRMLSequenceNode") or node.IsA("vtkMRMLSequenceBrowserNode"):
        _give_our_icon(item)


def unfile(node: Node) -> None:
    if item := _tree().GetItemByDataNode(node):
        _tree().RemoveItem(item, False, False)


def remove_empty(item: int) -> None:
    """And then its study and its patient, if they are left empty."""
    tree = _tree()
    while item and item != tree.GetSceneItemID() and not tree.GetNumberOfItemChildren(item):
        item, empty = tree.GetItemParent(item), item
        tree.RemoveItem(empty)


def folder_of(node: Node) -> int:
    """0 for a node that is in none."""
    tree = _tree()
    item = tree.GetItemByDataNode(node)
    parent = tree.GetItemParent(item) if item else 0
    return 0 if parent == tree.GetSceneItemID() else parent


def study_of(node: Node) -> str:
    """Its UID; empty for a node that is in none."""
    item = _tree().GetItemByDataNode(node)
    study = _tree().GetItemAncestorAtLevel(item, "Study") if item else 0
    return _tree().GetItemUID(study, "DICOM") if study else ""


def instance_uids(node: Node) -> list[str]:
    item = _tree().GetItemByDataNode(node)
    listed = _tree().GetItemUID(item, "DICOMInstanceUID") if item else ""
    return (listed or node.GetAttribute("DICOM.instanceUIDs") or "").split()
