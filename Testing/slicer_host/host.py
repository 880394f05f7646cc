"""Stands for the application: its window, `slicer.app`, and the helpers in `slicer.util` that need them."""

import importlib.metadata
import os
import sys
import types
from pathlib import Path

import slicer
from packaging.requirements import Requirement
from PySide6 import QtCore, QtWidgets

from Testing.slicer_host import dicom, pythonqt, scripted
from Testing.slicer_host.imitations import ErrorLog, SegmentEditor, load_ui
from Testing.slicer_host.layout import LayoutManager
from Testing.slicer_host.libraries import Libraries


class Application(QtCore.QObject):
    startupCompleted, moduleSelected = QtCore.Signal(), QtCore.Signal(str)

    def __init__(self, libraries, temporary):
        super().__init__()
        self._libraries, self._layout, self.temporaryPath = libraries, LayoutManager(libraries), str(temporary)
        self._log = ErrorLog(temporary / "log")

    def applicationLogic(self):
        return self._libraries.logic

    def layoutManager(self):
        return self._layout

    def errorLogModel(self):
        return self._log

    def toSlicerHomeAbsolutePath(self, path):
        return path

    def testingEnabled(self):
        return True

    def processEvents(self):
        QtWidgets.QApplication.processEvents()


class Host:
    """One to a process."""

    def __init__(self, module_file, temporary):
        temporary = Path(temporary)
        self._qt = QtWidgets.QApplication([])
        self._qt.setOrganizationName("slicer_host")
        QtCore.QSettings.setDefaultFormat(QtCore.QSettings.IniFormat)
        QtCore.QSettings.setPath(QtCore.QSettings.IniFormat, QtCore.QSettings.UserScope, str(temporary))
        self._application = Application(Libraries(temporary), temporary)
        panel = self._build_window()
        self.selected = ""
        self._provide_modules(temporary)
        self._provide_helpers(temporary)
        self.module = scripted.Module(Path(module_file), panel)
        self._application.startupCompleted.emit()
        # In Slicer, the Sequences module keeps this clock for playback.
        self._playback = QtCore.QTimer(interval=20, timeout=slicer.modules.sequences.logic().UpdateAllProxyNodes)
        self._playback.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.module.close()

    def select_module(self, name):
        if name == self.selected:
            return
        if self.selected == self.module.name:
            self.module.widget.exit()
        self.selected = name
        if name == self.module.name:
            self.module.widget.enter()
        self._application.moduleSelected.emit(name)

    def _build_window(self):
        self.window, panel = QtWidgets.QWidget(), QtWidgets.QScrollArea(widgetResizable=True)
        panel.setFixedWidth(460)
        row = QtWidgets.QHBoxLayout(self.window)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(panel)
        row.addWidget(self._application.layoutManager().viewport, 1)
        self.window.show()
        return panel

    def _provide_modules(self, temporary):
        slicer.app, slicer.dicomDatabase = pythonqt.wrap(self._application), dicom.Database()
        slicer.dicomDatabaseDirectorySettingsKey = "DatabaseDirectory"
        slicer.packaging = types.SimpleNamespace(
            load_requirements=lambda path: [Requirement(line) for line in Path(path).read_text("utf-8").splitlines()],
            pip_check=_installed,
        )
        slicer.qSlicerSubjectHierarchyScriptedPlugin = lambda _: types.SimpleNamespace(setPythonSource=str)
        samples = types.SimpleNamespace(registerCustomSampleDataSource=lambda **source: None)
        sys.modules |= {
            "qt": pythonqt.qt_module(),
            "slicer.i18n": types.SimpleNamespace(tr=lambda text: text),
            "SampleData": types.SimpleNamespace(SampleDataLogic=samples),
            "DICOMLib": dicom.library(slicer.dicomDatabase),
            "slicer.ScriptedLoadableModule": scripted,
            "slicer.packaging": slicer.packaging,
        }

    def _provide_helpers(self, temporary):
        others = {"SegmentEditor": SegmentEditor()}
        slicer.util.getModuleWidget = lambda name: self.module.widget if name == self.module.name else others[name]
        slicer.util.getModuleLogic = lambda name: slicer.util.getModuleWidget(name).logic
        slicer.util.selectModule = self.select_module
        slicer.util.mainWindow = lambda: pythonqt.wrap(self.window)
        slicer.util.selectedModule, slicer.util.moduleSelector = lambda: self.selected, lambda: slicer.app
        slicer.util.reloadScriptedModule = lambda name: self.module.reload()
        slicer.util.loadUI, slicer.util.loadScene = load_ui, lambda path: slicer.mrmlScene.ReadFromMRB(path, True)
        _put_python_on_path(temporary)


def _installed(requirements):
    return all(importlib.metadata.version(each.name) in each.specifier for each in requirements)


def _put_python_on_path(folder):
    """Like Slicer's PythonSlicer, it is a launcher: the interpreter is its child."""
    windows = os.name == "nt"
    launcher = folder / ("PythonSlicer.bat" if windows else "PythonSlicer")
    launcher.write_text(f'@"{sys.executable}" %*' if windows else f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    os.environ["PATH"] = os.pathsep.join([str(folder), os.environ["PATH"]])
