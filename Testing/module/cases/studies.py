"""A whole examination, and a cohort's review."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer
from DICOMLib import DICOMUtils
from pydicom.uid import EncapsulatedPDFStorage

import t1moco
from t1moco import Parameter, phantom
from t1moco.analysis.ranges import NormalRange, Protocol
from t1moco.io.ranges import write_ranges
from T1MotionCorrectionLib import layout
from T1MotionCorrectionLib.scene import contours, hierarchy
from Testing.module import scans
from Testing.support import hearts, studies

NATIVE, ECV = "Native T1 (ms)", "ECV (%)"


def command(*arguments):
    folder = Path(t1moco.__file__).parents[1]
    subprocess.run([shutil.which("PythonSlicer"), "-m", "t1moco", *map(str, arguments)], cwd=folder, check=True)


def value(desk, parameter, region="Global"):
    return float(next(row for row in desk.user.read_table("values") if row[" "] == parameter)[region].split()[0])


def open_drawn_study(desk, folder):
    """With exact maps and contours."""
    desk.logic.worker.submit("Saving", t1moco.Study.save, (studies.examination(), folder), lambda _: None).wait()
    desk.click("folder", str(folder))


@pytest.mark.in_slicer
def test_from_the_dicom_browser_to_a_signed_pdf_in_the_archive_with_the_commands_numbers(desk, tmp_path):
    source = studies.write_examination(tmp_path / "in")
    uids = scans.import_into_new_database(tmp_path, source)
    desk.click("database")
    DICOMUtils.loadSeriesByUID(uids)
    desk.settle()
    desk.type("haematocrit", "42")
    desk.click("correct")
    assert len(desk.logic.entries) == 6 and slicer.app.layoutManager().layout == layout.NUMBER + 3

    desk.type("reader", "A. Reader")
    desk.click("approve")
    with scans.archive(desk) as received:
        desk.click("send")
    assert [each.VerificationFlag for each in received if each.SOPClassUID == EncapsulatedPDFStorage] == ["VERIFIED"]
    desk.click("save", str(tmp_path))
    command("study", source, "-o", tmp_path / "command", "--hct", 42)
    ours, theirs = (json.loads((tmp_path / name / "study.json").read_bytes()) for name in ("study-result", "command"))
    assert ours["approved"] and all(ours[key] == theirs[key] for key in ("segments", "global", "septum", "blood"))
    assert value(desk, NATIVE) == round(theirs["global"]["t1_native"])


def test_the_sample_shows_its_scar_after_one_click_and_ecv_follows_the_haematocrit(desk):
    desk.click("sample")
    desk.click("correct")
    ecv = desk.session.overview.values[Parameter.ECV]
    assert value(desk, NATIVE, "Mid-septum") == pytest.approx(phantom.WALL_T1_MS, rel=0.02)
    assert value(desk, ECV, "Mid-septum") == pytest.approx(100 * phantom.WALL_ECV, abs=1.5)
    assert max(ecv[number].mean for number in range(7, 13)) == ecv[11].mean > 40
    views = [desk.view(f"Reading{number}") for number in (1, 2, 3)]
    assert [view.node.GetLayoutLabel() for view in views] == ["Native T1", "Post-contrast T1", "ECV"]
    assert all((view.pixels() == (61, 255, 110)).all(-1).sum() > 500 for view in views)  # contours and spokes
    columns, _ = views[0].locate(desk.ras(np.argwhere(desk.scan.result.labels[1])[:, ::-1], 1))
    assert 0 < columns.min() < columns.max() < views[0].canvas.width

    before = value(desk, ECV)
    desk.type("haematocrit", "0,30")
    assert value(desk, ECV) == pytest.approx(before * 0.70 / 0.58, abs=0.15)
    desk.type("haematocrit", "")
    assert [row[" "] for row in desk.user.read_table("values")][-1] == "Partition coefficient"


def test_each_decision_changes_the_values_and_withdraws_the_approval(desk, tmp_path):
    def decide_after_approving(decision):
        desk.click("approve")
        assert desk.text("approval").startswith("Approved by A. Reader")
        decision()
        desk.settle()
        assert desk.text("approval") == "Draft."

    def exclude_the_scar():
        desk.click_at("bullseye", 0.29, 0.58)
        assert desk.text("exclude segment") == "Exclude segment 9" and desk.scan.source.name == "native1"
        desk.click("exclude segment")

    def drag_the_window():
        desk.reveal("values")
        desk.user.drag_in(desk.view("Reading1"), desk.ras((30, 30), 0), desk.ras((36, 40), 0))
        desk.user.wait_until(lambda: desk.session.case.choices.windows, 20)

    open_drawn_study(desk, tmp_path / "study")
    desk.type("reader", "A. Reader")
    with_scar = value(desk, ECV)
    decide_after_approving(exclude_the_scar)
    assert value(desk, ECV) == pytest.approx(hearts.WALL_ECV, abs=0.5) and value(desk, ECV) < with_scar
    decide_after_approving(lambda: desk.type("comment", "Septal scar."))
    decide_after_approving(lambda: desk.slide("offset", 10))
    decide_after_approving(drag_the_window)
    decide_after_approving(lambda: desk.user.find("slices").item(0).setCheckState(qt.Qt.Unchecked))
    assert 1 not in desk.session.overview.values[Parameter.T1_NATIVE]
    decide_after_approving(lambda: desk.user.find("slices").item(0).setCheckState(qt.Qt.Checked))

    desk.click("approve")
    table = desk.user.read_table("values")
    scans.reopen(desk, tmp_path / "scene.mrb")
    assert desk.user.read_table("values") == table and desk.text("approval").startswith("Approved")
    desk.click("save back")
    saved = t1moco.load_study(tmp_path / "study")
    assert saved.approval and (saved.choices.comment, saved.choices.excluded_segments) == ("Septal scar.", {9})


def test_a_batch_is_reviewed_case_by_case_and_edits_reach_its_summary(desk, tmp_path):
    for name in ("a", "b"):
        (tmp_path / "in").mkdir(exist_ok=True)
        scans.store_as_nifti(tmp_path / "in" / name)
    command("batch", tmp_path / "in", "-o", tmp_path / "out")
    desk.click("folder", str(tmp_path / "out"))
    first, nodes = desk.t1(), slicer.mrmlScene.GetNumberOfNodes()
    assert desk.user.find("worklist").count == 2 and not desk.user.find("save back").enabled
    thick = contours.labels(desk.scan)
    thick[:, :50][thick[:, :50] == 1] = 2
    contours.set_labels(desk.scan, thick)
    desk.settle()
    edited = desk.t1()
    assert edited > first + 20

    desk.user.answer_next(False, False)  # neither save nor discard
    desk.choose("worklist", "b ")
    assert desk.t1() == edited and desk.user.find("worklist").currentIndex == 0
    desk.type("reader", "A. Reader")
    desk.click("next")
    assert desk.t1() == first and len(desk.logic.entries) == 1
    rows = list(csv.DictReader((tmp_path / "out" / "summary.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["reader"], round(float(row["myocardium_t1_ms"]))) for row in rows] == [
        ("A. Reader", edited),
        ("", first),
    ]

    assert len(list((tmp_path / "out").rglob("review.pdf"))) == 1
    desk.choose("worklist", "✓ a")
    assert desk.t1() == edited and desk.text("approval").startswith("Approved")
    assert slicer.mrmlScene.GetNumberOfNodes() <= nodes + 5


def test_contour_edits_are_undone_step_by_step(desk, tmp_path):
    scans.corrected(desk, tmp_path / "in", slices=1)
    steps = [contours.labels(desk.scan)]
    for row in (36, 40):
        steps.append(steps[0] * (np.arange(scans.SIZE) > row)[:, None])
        contours.set_labels(desk.scan, steps[-1])
        desk.settle()
    for expected in steps[-2::-1]:
        desk.click("undo")
        assert np.array_equal(contours.labels(desk.scan), expected)
    assert not desk.user.find("undo").enabled


def test_two_methods_results_lie_side_by_side_until_the_input_changes(desk, tmp_path):
    truth = scans.corrected(desk, tmp_path / "in", slices=1).truth
    first = desk.scan.result.values
    scans.outline(desk, truth, 4)
    desk.choose("method", "none")
    desk.click("correct")
    desk.click("with earlier")
    default, none = desk.user.read_table("methods")
    assert (default["Method"], none["Method"]) == ("auto", "none") and float(default["Dice"]) > float(none["Dice"])
    assert [desk.view(name).node.GetLayoutLabel() for name in ("MapBefore", "MapAfter")] == ["T1, auto", "T1, none"]
    shown = desk.view("MapBefore").layers.GetNodeReference("backgroundVolume")
    assert np.array_equal(slicer.util.arrayFromVolume(shown), first, equal_nan=True)

    desk.click("leave out")
    assert not desk.user.read_table("methods") and not desk.scan.all("earlier")
    assert desk.view("MapBefore").node.GetLayoutLabel() == "T1, uncorrected"


def test_a_folder_joins_the_study_and_the_sites_ranges_mark_its_values(desk, tmp_path):
    desk.click("folder", str(scans.store_as_nifti(tmp_path / "first")))
    desk.click("correct")
    made_by = Protocol.of(desk.scan.result)
    write_ranges(tmp_path / "ranges.json", [NormalRange(Parameter.T1_NATIVE, made_by, t1moco.WALL, None, 900, 20, 50)])
    desk.click("ranges", [str(tmp_path / "ranges.json")])
    assert "▲" in str(desk.user.read_table("values"))
    desk.click("forget ranges")
    assert "▲" not in str(desk.user.read_table("values"))

    desk.click("add folder", str(scans.store_as_nifti(tmp_path / "second")))
    assert len({scan.source.name for scan in desk.logic.workspace.scans_of(desk.session.case)}) == 2


@pytest.mark.in_slicer
def test_the_sample_the_layout_and_the_slices_are_reached_in_slicers_own_ways(desk):
    import SampleData

    desk.open("Data")
    source = SampleData.SampleDataLogic().sourceForSampleName("T1 mapping with a scar")
    source.customDownloader(source)  # as its button does
    desk.settle()
    assert slicer.util.selectedModule() == "T1MotionCorrection" and desk.session.case

    (window := slicer.util.mainWindow()).activateWindow()
    qt.QApplication.setActiveWindow(window)
    desk.slide("slice", desk.user.find("slice").minimum)
    slicer.app.sendEvent(window, qt.QKeyEvent(qt.QEvent.KeyPress, int(qt.Qt.Key_PageDown), qt.Qt.NoModifier))
    desk.settle()
    assert desk.user.find("slice").value == desk.user.find("slice").minimum + 1

    desk.open("Data")
    assert not layout.is_shown()
    (entry,) = (each for each in window.findChild(qt.QMenu, "LayoutMenu").actions() if each.data() == layout.NUMBER)
    entry.trigger()
    desk.settle()
    assert layout.is_shown()


@pytest.mark.in_slicer
def test_a_scans_folder_has_the_modules_icon_and_still_hides_its_contents(desk, tmp_path):
    scans.corrected(desk, tmp_path / "in", slices=1)
    folder, plugins = hierarchy.folder_of(desk.scan.t1_node), slicer.qSlicerSubjectHierarchyPluginHandler.instance()
    owner = plugins.getOwnerPluginForSubjectHierarchyItem(folder)
    assert owner.name == "T1MotionCorrection" and not owner.icon(folder).isNull()
    frames = slicer.mrmlScene.GetSubjectHierarchyNode().GetItemByDataNode(desk.scan.get("source.frames"))
    assert plugins.getOwnerPluginForSubjectHierarchyItem(frames).name == owner.name
    owner.setDisplayVisibility(folder, 0)
    assert not slicer.vtkMRMLFolderDisplayNode.GetHierarchyVisibility(contours.node(desk.scan))
    owner.setDisplayVisibility(folder, 1)


def test_a_case_whose_opening_is_cancelled_leaves_nothing_to_save_over_its_folder(desk, tmp_path):
    open_drawn_study(desk, tmp_path / "study")
    (saved,), first = desk.logic.review.worklist, set(desk.logic.entries)
    job = desk.logic.review.start_opening(saved)
    desk.user.wait_until(lambda: set(desk.logic.entries) - first)
    desk.logic.cancel()
    desk.settle()
    assert job.reply.is_cancelled and not desk.logic.entries and not desk.logic.workspace.cases
    assert len(desk.logic.workspace.scans_of(desk.logic.review.open_saved(saved))) == len(first)
