import numpy as np
import pytest
import slicer

import t1moco
from t1moco.analysis.comparison import compare
from t1moco.io import nifti
from T1MotionCorrectionLib.scene import contour_curves, contours, insertions, space
from Testing.module import scans
from Testing.support import hearts


def paint(segmentation, segment, mask, volume):
    """As Segment Editor's effects do."""
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask.astype(np.uint8), segmentation, segment, volume)


def editor():
    return slicer.util.getModuleWidget("SegmentEditor").editor


def brush(desk, segment, mask):
    """A stroke in Segment Editor, by its own rules for overwriting."""
    logic, stroke = slicer.vtkSlicerSegmentEditorLogic(), slicer.vtkOrientedImageData()
    logic.SetMRMLScene(slicer.mrmlScene)
    logic.SetSegmentEditorNode(contours.editor_settings())
    volume = space.fill(slicer.vtkMRMLScalarVolumeNode(), mask.astype(np.uint8), desk.scan.geometry)
    stroke.ShallowCopy(volume.GetImageData())
    stroke.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(space.matrix_of(volume)))
    logic.ModifySegmentByLabelmap(editor().segmentationNode(), segment, stroke, logic.ModificationModeAdd, False, False)
    desk.settle()


def test_a_painted_region_spares_the_wall_while_wall_and_pool_overwrite_each_other(desk, tmp_path):
    scans.corrected(desk, tmp_path / "in", slices=1)
    labels, wall = contours.labels(desk.scan), desk.row("myocardium")
    left = np.arange(scans.SIZE) < scans.CENTRE[0] - 8
    desk.click("segment editor")
    region = editor().segmentationNode().GetSegmentation().AddEmptySegment("", "spot")
    brush(desk, region, (labels == 2) & left)
    assert desk.row("myocardium") == wall and np.array_equal(contours.labels(desk.scan), labels)

    spot, stroke = desk.row("spot"), (labels > 0) & left
    for segment, value in (("Myocardium", 2), ("Blood pool", 1), ("Myocardium", 2)):
        brush(desk, segment, stroke)
        assert np.array_equal(contours.labels(desk.scan), np.where(stroke, value, labels))
        assert desk.row("spot") == spot

    editor().setSegmentationNode(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode"))
    assert contours.editor_settings().GetOverwriteMode() == slicer.vtkMRMLSegmentEditorNode.OverwriteAllSegments


def test_dragging_a_curve_moves_the_contour_and_t1_follows(desk, tmp_path):
    scans.corrected(desk, tmp_path / "in", slices=1)
    desk.slide("offset", 0)
    before, labels = desk.t1(), contours.labels(desk.scan)
    desk.click("edit curves")
    assert np.array_equal(contours.labels(desk.scan), labels)

    points = slicer.util.arrayFromMarkupsControlPoints(contour_curves.pair(desk.scan, 0)[0])
    for point in points[2:5]:
        desk.user.drag_in(desk.view("MapAfter"), point, (point + points.mean(0)) / 2)
    desk.settle()
    edited = contours.labels(desk.scan)
    assert desk.t1() > before + 20
    assert desk.t1() == pytest.approx(np.nanmean(desk.scan.result.values[edited == 2]), abs=0.5)
    assert np.array_equal(t1moco.load(desk.logic.save(desk.scan, tmp_path / "out").wait()).labels, edited)

    desk.click("restore")
    assert np.array_equal(contours.labels(desk.scan), contours.automatic(desk.scan))
    assert not contour_curves.pair(desk.scan, 0)


def test_edits_in_segment_editor_are_measured_and_replace_the_curves(desk, tmp_path):
    scans.corrected(desk, tmp_path / "in", slices=1)
    desk.click("segment editor")
    segmentation, volume = editor().segmentationNode(), editor().sourceVolumeNode()
    desk.open("T1MotionCorrection")
    desk.click("edit curves")
    desk.slide("offset", 0)

    labels = contours.labels(desk.scan)
    paint(segmentation, "Myocardium", (labels == 2) & (np.arange(scans.SIZE) < scans.CENTRE[0]), volume)
    liver = np.zeros(labels.shape, bool)
    liver[0, 92:98, 30:40] = True
    paint(segmentation, segmentation.GetSegmentation().AddEmptySegment("", "liver"), liver, volume)
    desk.settle()
    assert int(desk.row("myocardium")["Pixels"]) == pytest.approx((labels == 2).sum() / 2, rel=0.2)
    assert (desk.t1("liver"), desk.row("liver")["Pixels"]) == (pytest.approx(600, rel=0.03), "60")
    assert not contour_curves.pair(desk.scan, 0)


def test_contours_drawn_on_two_frames_are_compared_and_overlap_after_correction(desk, tmp_path):
    truth = scans.corrected(desk, tmp_path / "in", slices=1).truth
    scans.outline(desk, truth, 2)
    scans.outline(desk, truth, 4)

    *frames, mean = desk.user.read_table("comparison")
    assert [row["Frame"] for row in frames] == ["3", "5"]
    assert float(mean["Dice"]) > 0.8 and float(mean["HD endo, mm"]) < 6 and float(mean["HD epi, mm"]) < 6
    (overlap,) = desk.user.read_table("overlap")
    assert float(overlap["Dice, uncorrected"]) < 0.5 and float(overlap["Dice, corrected"]) > 0.88
    yellow = (desk.view("After").pixels() == (255, 230, 0)).all(-1)
    centre = desk.view("After").locate(desk.ras(scans.circle(truth, desk.scan.reference[0], 0)[0], 0))
    mm_a_pixel = desk.view("After").node.GetFieldOfView()[0] / yellow.shape[1]
    radii = np.linalg.norm(np.argwhere(yellow)[:, ::-1] - centre, axis=1) * mm_a_pixel
    assert len(radii) > 50 and np.minimum(abs(radii - 24.5), abs(radii - 34.5)).max() < 3
    desk.slide("frame", 3)
    assert not (desk.view("Before").pixels() == (255, 230, 0)).all(-1).any()


def test_the_method_contours_follows_the_outlines_and_ends_with_them(desk, tmp_path):
    stored = scans.store(tmp_path / "in", slices=1)
    desk.click("folder", str(stored.folder))
    scans.outline(desk, stored.truth, 2)
    scans.outline(desk, stored.truth, 4)
    desk.choose("method", "contours")
    desk.click("correct")
    assert desk.scan.correction.settings.outlines.any((2, 3)).nonzero()[1].tolist() == [2, 4]
    assert float(desk.user.read_table("overlap")[0]["Dice, corrected"]) > 0.9

    desk.draw("draw epi", "Before", scans.circle(stored.truth, 4, 40), 0)
    assert desk.scan.result is None and "Correct again" in desk.text("notice")


def test_a_file_or_a_segmentation_gives_the_engines_own_figures(desk, tmp_path):
    stored = scans.corrected(desk, tmp_path / "in")
    theirs = np.roll(scans.true_labels(desk, stored.truth), 1, 2)
    expected = compare(contours.labels(desk.scan), theirs, desk.scan.geometry.pixel_mm, desk.scan.result.values).mean
    with nifti.image_writer() as write_images:
        write_images(tmp_path, {"theirs": theirs}, desk.scan.geometry, ())
    desk.click("import files", [str(tmp_path / "theirs.nii.gz")])
    from_file = desk.user.read_table("comparison")
    figures = [from_file[-1][heading] for heading in ("Dice", "HD epi, mm", "ΔT1, ms")]
    assert figures == [f"{expected.dice:.3f}", f"{expected.hd_epi_mm:.1f}", f"{expected.t1_difference_ms:.1f}"]
    desk.click("adopt")
    assert np.array_equal(contours.labels(desk.scan), theirs)
    for k in range(2):
        desk.slide("slice", k)
        desk.click("restore")
    desk.click("clear manual")
    assert not desk.user.read_table("comparison")

    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "second reader")
    for value, name in ((1, "LV cavity"), (2, "LV wall")):
        paint(node, node.GetSegmentation().AddEmptySegment(name, name), theirs == value, desk.scan.t1_node)
    desk.settle()
    desk.click("pick")
    assert desk.user.read_table("comparison") == from_file
    paint(node, "LV wall", contours.labels(desk.scan) == 2, desk.scan.t1_node)
    paint(node, "LV cavity", contours.labels(desk.scan) == 1, desk.scan.t1_node)
    desk.settle()
    assert desk.user.read_table("comparison")[-1]["Dice"] == "1.000"
    slicer.mrmlScene.RemoveNode(node)
    desk.settle()
    assert not desk.user.read_table("comparison")


def load_heart(desk, **options):
    heart = hearts.draw(noise=0.01, **options)
    scan = desk.logic.add_series(hearts.series_of(heart, name="post" if options.get("post") else "native"))
    desk.logic.correct(scan, "none").wait()
    contours.set_labels(scan, heart.labels)  # exact, so that the segments' values are known
    desk.settle()
    return scan


def test_a_lesion_is_reported_in_its_segment_until_the_landmarks_move(desk):
    def abnormal():
        return [
            row["Region"] for row in desk.user.read_table("measurements") if float(row["T1, ms"].rstrip("?")) > 1120
        ][-1]

    scan = load_heart(desk, lesion=9, turn=40)
    desk.type("range", "950 - 1080")
    assert abnormal() == "9 mid inferoseptal" and desk.row(abnormal())["Range"] == "above"
    assert "Slice 2: mid (proposed); RV insertion proposed" in desk.text("landmarks")
    assert not desk.user.find("bullseye").icon.isNull()

    found = desk.logic.findings(scan).measurements.layout.landmarks[1]
    turn = np.radians(60 if found.clockwise else -60)
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    moved = found.centre + rotation @ np.subtract(found.insertion, found.centre)
    desk.user.drag_in(desk.view("MapAfter"), desk.ras(found.insertion, 1), desk.ras(moved, 1))
    desk.settle()
    assert abnormal() == "8 mid anteroseptal"
    assert insertions.given(scan, "anterior") == {1: pytest.approx(moved, abs=0.5)}

    desk.choose("level", "Basal")
    assert "Slice 2: basal (given); RV insertion given" in desk.text("landmarks") and not desk.row("8 mid anteroseptal")
    desk.click("anterior")
    desk.user.click_in(desk.view("MapAfter"), space.to_ras(scan.geometry, found.insertion, 1))
    desk.settle()
    assert insertions.given(scan, "anterior") == {1: pytest.approx(found.insertion, abs=0.5)}


def test_ecv_is_computed_exported_and_withdrawn_with_either_map(desk, tmp_path):
    post, native = load_heart(desk, post=True, shift_mm=(3, -2)), load_heart(desk)
    desk.logic.compute_ecv(native, post, 42).wait()
    desk.settle()
    desk.choose("map", "ECV")
    assert float(desk.row("myocardium", table="ecv table")["ECV, %"].rstrip("?")) == pytest.approx(
        hearts.WALL_ECV, abs=1
    )
    assert desk.view("MapAfter").node.GetLayoutLabel() == "ECV" and "0.420, as given" in desk.text("ecv facts")
    desk.choose("exported", "ECV")
    desk.click("save", str(tmp_path))
    assert (tmp_path / "native-ecv-result" / "ecv.nii.gz").exists()

    desk.logic.leave_out(post, 0, [3])
    with pytest.raises(t1moco.InputError, match="no ECV map"):
        desk.logic.save(native, tmp_path / "stale", ecv=True)
    desk.settle()
    assert not desk.user.read_table("ecv table") and not native.all("ecv")
