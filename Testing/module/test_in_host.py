"""Runs cases/ in one child process, Slicer or its stand-in, and reports each case as a test of its own.

The child has a display, has never imported torch, and finds the module only where CMake staged it.
"""

import ast
from pathlib import Path
from xml.etree import ElementTree

import pytest

from Testing.conftest import DATA
from Testing.module import launch
from Testing.module.launch import ROOT

CASES = {
    f"{path.stem}.{node.name}": f"{path}::{node.name}"
    for path in sorted(Path(__file__).with_name("cases").glob("*.py"))
    for node in ast.parse(path.read_bytes()).body
    if getattr(node, "name", "").startswith("test_")
}


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    return launch.stage(tmp_path_factory.mktemp("build"))


@pytest.fixture(scope="module")
def outcomes(request, staged, tmp_path_factory):
    """By case, what went wrong; and the child's output."""
    chosen = [CASES[item.callspec.params["case"]] for item in request.session.items if item.function is test_case]
    folder = tmp_path_factory.mktemp("host")
    options = ["-p", "Testing.module.harness", "--noconftest", f"--basetemp={folder / 'cases'}", "--tb=short", "-q"]
    options += [f"--junitxml={folder / 'outcomes.xml'}", "-p", "no:cacheprovider", "-p", "no:logging"]
    options += ["-p", "no:faulthandler", "--capture=no", *chosen]  # Slicer's log must get what is printed
    code = f"import os, pytest; os.environ['T1MOCO_DATA'] = {str(DATA)!r}; pytest.main({options!r})"
    child = launch.run(code, staged, capture_output=True, text=True, timeout=3600)
    ran = ElementTree.parse(folder / "outcomes.xml").iter("testcase") if (folder / "outcomes.xml").exists() else []
    faults = {f"{case.get('classname').split('.')[-1]}.{case.get('name')}": list(case) for case in ran}
    return faults, child.stdout + child.stderr


@pytest.mark.parametrize("case", CASES)
def test_case(case, outcomes):
    faults, output = outcomes
    if case not in faults:
        pytest.fail(f"It never ran:\n{output[-6000:]}", pytrace=False)
    if [each.tag for each in faults[case]] == ["skipped"]:
        pytest.skip(faults[case][0].get("message"))
    if faults[case]:
        pytest.fail("\n".join(each.text for each in faults[case]), pytrace=False)


def test_the_start_of_slicer_registers_the_dicom_plugin_and_imports_nothing_of_the_engine(staged):
    code = """
import slicer, sys
slicer.modules.dicomPlugins["T1MotionCorrectionDICOMPlugin"]()
print("imported:", *sorted(name for name in sys.modules if name.lower().startswith("t1mo")))
"""
    child = launch.run(code, staged, capture_output=True, text=True)
    assert "Traceback" not in child.stderr
    imported = child.stdout.split("imported:")[1].splitlines()[0].split()
    light = {"", "Lib", "Lib.application", "Lib.dicom_plugin", "Lib.layout", "SubjectHierarchyPlugin"}
    assert {name.removeprefix("T1MotionCorrection") for name in imported} <= light


def test_a_fresh_slicer_loads_and_shows_dicom_and_nifti_and_passes_the_extensions_ctest(staged, tmp_path):
    code = f"""
import pathlib, sys, unittest, slicer, slicer.packaging
added = "torch nibabel filelock jinja2 markupsafe safetensors tqdm pynetdicom matplotlib reportlab pypdfium2".split()
sys.modules |= dict.fromkeys(added[1:])  # scipy looks into sys.modules["torch"]
slicer.packaging.pip_check = lambda packages: packages[0].name not in added
from Testing.module import desk, scans
folder, at_desk = pathlib.Path({str(tmp_path)!r}), desk.Desk()
for stored in (scans.store(folder / "dicom", slices=1).folder, scans.store_as_nifti(folder / "nifti")):
    at_desk.click("folder", str(stored))
    assert "1 slice of 8 frames" in at_desk.text("summary") and at_desk.view("Before").pixels().mean() > 10
assert len(at_desk.logic.entries) == 2, at_desk.logic.entries
at_desk.click("sample")
assert not (errors := at_desk.user.errors + desk.logged_errors()), errors
assert len(at_desk.logic.entries) > 2 and "torch" not in sys.modules
outcome = unittest.defaultTestLoader.loadTestsFromName("T1MotionCorrection").run(unittest.TestResult())
assert outcome.wasSuccessful() and len(outcome.skipped) == 1, outcome.errors + outcome.failures
"""
    child = launch.run(code, staged, capture_output=True, text=True)
    assert child.returncode == 0, child.stdout + child.stderr


def test_cmake_ships_every_file_of_the_module_and_the_engine(staged):
    def files(root):
        paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        return {path for path in paths if not any(part == "__pycache__" or ".egg-info" in part for part in path.parts)}

    shipped = files(staged.parent)
    assert files(ROOT / "T1MotionCorrection") - shipped == {Path("CMakeLists.txt")}
    assert {Path("t1moco/io/report/report.html"), Path("Resources/requirements.txt")} <= shipped
