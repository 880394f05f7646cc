"""Gives each scan's folder the module's icon in the Data module. In all else it stays a folder."""

from typing import Any

import qt
import slicer
from AbstractScriptedSubjectHierarchyPlugin import AbstractScriptedSubjectHierarchyPlugin

from T1MotionCorrectionLib import application


class tree_plugin(AbstractScriptedSubjectHierarchyPlugin):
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
        return self._folders.visibilityIcon(visible)

    def setDisplayVisibility(self, item: int, visible: int) -> None:
        self._folders.setDisplayVisibility(item, visible)

    def getDisplayVisibility(self, item: int) -> int:
        return self._folders.getDisplayVisibility(item)
