"""Calls to the Slicer application. Slicer imports this file at its start, so it imports nothing of the engine."""

import shutil
from pathlib import Path
from typing import Any

import qt
import slicer

MODULE = "T1MotionCorrection"
RESOURCES = Path(__file__).parents[1] / "Resources"
ICON = RESOURCES / "Icons" / f"{MODULE}.svg"
SCAN_ATTRIBUTE = f"{MODULE}.Scan"
"""Marks a scan's node, and holds its format version."""


def scan_nodes() -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
    return [node for node in nodes if node.GetAttribute(SCAN_ATTRIBUTE)]


def interpreter() -> str:
    if not (path := shutil.which("PythonSlicer")):
        raise RuntimeError("Slicer's own Python, PythonSlicer, is not on the path.")
    return path


def temporary_folder() -> Path:
    return Path(slicer.app.temporaryPath)


def process_events() -> None:
    slicer.app.processEvents()


def module_logic() -> Any:
    return slicer.util.getModuleWidget(MODULE).logic


def open_module() -> None:
    if slicer.util.mainWindow():
        slicer.util.selectModule(MODULE)


def data_probe() -> Any:
    """The box under the module's panel; None if there is none."""
    return (window := slicer.util.mainWindow()) and window.findChild(qt.QWidget, "DataProbeCollapsibleWidget")


def open_dicom_browser() -> None:
    make_dicom_database()
    slicer.util.selectModule("DICOM")


def show_error(message: str, details: str = "") -> None:
    slicer.util.errorDisplay(message, detailedText=details)


def ask_for_folder(title: str) -> Path | None:
    chosen = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)
    return Path(chosen) if chosen else None


def ask_for_files(title: str) -> list[Path]:
    return [Path(name) for name in qt.QFileDialog.getOpenFileNames(slicer.util.mainWindow(), title)]


def register_sample() -> None:
    import SampleData

    def load(source: object) -> None:
        module_logic().load_sample_study()
        open_module()

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="Cardiac",
        sampleName="T1 mapping with a scar",
        uris="",
        customDownloader=load,
        thumbnailFileName=str(ICON),
    )


def register_tree_plugin() -> None:
    source = Path(__file__).with_name(f"{MODULE}SubjectHierarchyPlugin.py")
    slicer.qSlicerSubjectHierarchyScriptedPlugin(None).setPythonSource(str(source))


def register_dicom_plugin(plugin: type) -> None:
    if not hasattr(slicer.modules, "dicomPlugins"):
        slicer.modules.dicomPlugins = {}
    slicer.modules.dicomPlugins[plugin.__name__] = plugin


def dicom_file(instance_uid: str) -> str:
    """Empty if the database lacks it."""
    return slicer.dicomDatabase.fileForInstance(instance_uid) if slicer.dicomDatabase else ""


def dicom_value(file: str, tag: str) -> str:
    return slicer.dicomDatabase.fileValue(file, tag)


def make_dicom_database() -> None:
    """Where there is none, in the place that Slicer has in mind. One that awaits an update is left to the user."""
    from DICOMLib import DICOMUtils

    if not slicer.dicomDatabase.isOpen:
        setting = qt.QSettings().value(slicer.dicomDatabaseDirectorySettingsKey)
        folder = Path(slicer.app.toSlicerHomeAbsolutePath(setting or ""))
        if setting and not (folder.is_dir() and any(folder.iterdir())):
            folder.mkdir(parents=True, exist_ok=True)
            DICOMUtils.openDatabase(str(folder))


def copy_into_dicom_database(folder: Path) -> bool:
    from DICOMLib import DICOMUtils

    make_dicom_database()
    for record in folder.glob("*.json"):  # the database would log errors about it
        record.unlink()
    thumbnails = slicer.dicomDatabase.thumbnailGenerator()
    slicer.dicomDatabase.setThumbnailGenerator(None)  # it logs an error for each object that has no pixels
    try:
        return slicer.dicomDatabase.isOpen and DICOMUtils.importDicom(str(folder), copyFiles=True)
    finally:
        slicer.dicomDatabase.setThumbnailGenerator(thumbnails)
