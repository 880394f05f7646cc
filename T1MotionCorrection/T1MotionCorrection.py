"""The classes that 3D Slicer looks for. The work is in T1MotionCorrectionLib.

Slicer reads this file at every start, so the engine and the panel are imported only on first use.
"""

from typing import Any

import slicer
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from T1MotionCorrectionLib import application, layout
from T1MotionCorrectionLib.dicom_plugin import T1MotionCorrectionDICOMPlugin


class T1MotionCorrection(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "T1 Motion Correction"
        parent.categories = ["Cardiac"]
        parent.dependencies = ["Colors", "Markups", "Plots", "Segmentations", "Sequences", "Tables", "Transforms"]
        parent.contributors = ["The T1MotionCorrection project"]
        parent.helpText = (
            "Corrects motion in cardiac T1 mapping scans (MOLLI, ShMOLLI, SASHA and STONE), fits T1, and measures the"
            " myocardium. Load a scan, correct it, check the views, and export."
            " For research use, not a certified medical device."
        )
        parent.acknowledgementText = "The T1 maps use Fabio Crameri's colour map lipari."
        application.register_dicom_plugin(T1MotionCorrectionDICOMPlugin)
        slicer.app.connect("startupCompleted()", layout.register)  # so that a saved scene finds it
        slicer.app.connect("startupCompleted()", application.register_sample)
        slicer.app.connect("startupCompleted()", application.register_tree_plugin)


def T1MotionCorrectionLogic() -> Any:
    """A logic for scripts that do without the panel."""
    from T1MotionCorrectionLib.logic import Logic

    return Logic()


class T1MotionCorrectionWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from T1MotionCorrectionLib.panel.panel import Panel

        super().setup()
        self.logic = T1MotionCorrectionLogic()
        self.panel = Panel(self.logic)
        self.layout.addWidget(self.panel.root)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.close()
        self.logic.close()


class T1MotionCorrectionTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        from T1MotionCorrectionLib import self_test

        self_test.run(application.module_logic())
