"""Gives the module's icon, in the Data module, to each scan's folder and to its sequences, which have none."""

from typing import Any

import qt
import slicer
from AbstractScriptedSubjectHierarchyPlugin import AbstractScriptedSubjectHierarchyPlugin

from T1MotionCorrectionLib import application


class T1MotionCorrectionSubjectHierarchyPlugin(AbstractScriptedSubjectHierarchyPlugin):
    """Slicer finds the class by its file's name."""

    def __init__(self, scriptedPlugin: Any) -> None:
        scriptedPlugin.name = application.MODULE
        super().__init__(scriptedPlugin)
        self._folders = slicer.qSlicerSubjectHierarchyPluginHandler.instance().pluginByName("Folder")
        self._icon = qt.QIcon(str(application.ICON))

    def canOwnSubjectHierarchyItem(self, item: int) -> float:
        return 1.1 * slicer.mrmlScene.GetSubjectHierarchyNode().HasItemAttribute(item, application.SCAN_ATTRIBUTE)

    def roleForPlugin(self) -> str:
        return "T1 mapping scan"

    def icon(self, item: int) -> Any:
        return self._icon

    def visibilityIcon(self, visible: int) -> Any:
        return self._folders.visibilityIcon(visible) if visible >= 0 else qt.QIcon()

    def setDisplayVisibility(self, item: int, visible: int) -> None:
        if _is_folder(item):
            self._folders.setDisplayVisibility(item, visible)

    def getDisplayVisibility(self, item: int) -> int:
        return self._folders.getDisplayVisibility(item) if _is_folder(item) else -1


def _is_folder(item: int) -> bool:
    return slicer.mrmlScene.GetSubjectHierarchyNode().GetItemLevel(item) == "Folder"
