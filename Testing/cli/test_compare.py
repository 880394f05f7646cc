import io
import json
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
import pytest

from t1moco.cli import main
from t1moco.io.reading import read, read_maps
from t1moco.pipeline import process
from Testing.support import contour_files as files
from Testing.support import hearts
from Testing.support.dicom_builder import Scan, classic, save, t1_map
from Testing.support.rings import ellipse, ring_labels

SHAPE, INNER, OUTER = (48, 64), (12, 9), (18, 13)
RING = ring_labels(SHAPE, (30, 24), INNER, OUTER)[None]
AFFINE = np.diag([1.5, 2, 8, 1])


def compare(capsys, *arguments):
    assert main(["compare", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A result in which the third frame had moved by three pixels."""
    folder, scan = tmp_path_factory.mktemp("study"), Scan(shape=SHAPE)
    scanner_map = t1_map(scan)
    result = process(read(save(folder / "scan", [*classic(scan), scanner_map]))[0], method="none")
    displacement = result.correction.displacement.copy()
    displacement[0, 2, 0] = 3
    replace(hearts.altered(result, displacement=displacement), labels=RING).save(folder / "out")
    return folder, result.series.geometry.affine, scanner_map


def test_two_label_images(tmp_path, capsys):
    a = files.write_nifti(tmp_path / "a.nii.gz", RING, AFFINE)
    b = files.write_nrrd(tmp_path / "b.nrrd", np.roll(RING, 2, 1), AFFINE)
    found = compare(capsys, a, b)
    assert (found["hd_endo_mm"], found["hd_epi_mm"], found["t1_difference_ms"]) == (4, 4, None)
    assert found["dice"] == ((RING == 2) & (np.roll(RING, 2, 1) == 2)).sum() / (RING == 2).sum()
    assert main(["compare", str(a), str(b)]) == 0
    assert "epicardium, mm        4.00" in capsys.readouterr().out


def test_a_tight_crop_does_not_cut_the_other_outline(tmp_path, capsys):
    corner = AFFINE @ np.block([[np.eye(3), np.c_[[13, 12, 0]]], [0, 0, 0, 1]])
    a = files.write_nifti(tmp_path / "a.nii", RING[:, 12:37, 13:48], corner)
    b = files.write_nifti(tmp_path / "b.nii", np.roll(RING, 4, 2), AFFINE)
    assert compare(capsys, a, b)["dice"] == compare(capsys, b, a)["dice"]


def test_images_in_different_planes_are_refused(tmp_path, capsys):
    a = files.write_nifti(tmp_path / "a.nii", RING, AFFINE)
    b = files.write_nifti(tmp_path / "b.nii", RING, AFFINE + 30 * np.outer(np.eye(4)[2], np.eye(4)[3]))
    assert main(["compare", str(a), str(b)]) == 1
    assert "b.nii: it has no outline" in capsys.readouterr().err


def test_a_result_against_a_label_image_gives_t1(study, tmp_path, capsys):
    folder, affine, _ = study
    found = compare(capsys, folder / "out", files.write_nifti(tmp_path / "b.nii", np.roll(RING, 4, 2), affine))
    assert found["t1_difference_ms"] == pytest.approx(-1.0365 * 4 * 400 / 63, abs=1)


def test_an_outline_on_a_frame_follows_that_frames_correction(study, tmp_path, capsys):
    folder, affine, _ = study
    labels = np.zeros((1, 8, *SHAPE), np.uint8)
    labels[:, 2] = np.roll(RING, 3, 2)
    found = compare(capsys, folder / "out", files.write_nifti(tmp_path / "b.nii", labels, affine))
    assert [(each["slice"], each["frame"], each["dice"]) for each in found["images"]] == [(1, 3, 1)]
    assert found["only_in_a"] == []


def test_a_results_own_dicom_reads_back(study, capsys):
    folder = study[0]
    assert compare(capsys, folder / "out", next((folder / "out" / "dicom" / "contours").iterdir()))["dice"] == 1
    (again,) = read([folder / "scan", folder / "out" / "dicom"])
    assert (again.name, again.scanner_t1.mean().round()) == ("series1", 1000)
    (exported,) = read(folder / "out" / "dicom")
    assert (exported.sequence, exported.t1_factor, exported.scanner_t1) == ("molli", 1.0365, None)
    (finished,) = read_maps(folder / "out" / "dicom")
    assert finished.values.mean() == pytest.approx(1036.5, abs=2)


def test_cvi42_on_the_scanners_map_needs_the_images(study, tmp_path, capsys):
    folder, _, scanner_map = study
    curves = {"saendocardialContour": ellipse((30, 24), INNER), "saepicardialContour": ellipse((30, 24), OUTER)}
    workspace = files.write_cvi42(tmp_path / "b.cvi42wsx", {scanner_map.SOPInstanceUID: curves}, SHAPE)
    assert compare(capsys, folder / "out", workspace, "--images", folder / "scan")["dice"] > 0.97
    assert compare(capsys, workspace, workspace, "--images", folder / "scan")["dice"] == 1
    assert main(["compare", str(workspace), str(workspace)]) == 1


def test_two_results_are_each_read_on_their_own_map(tmp_path, capsys):
    heart = hearts.draw(slices=1, size=48, pixel_mm=(2.4, 2.4))
    hearts.result_of(heart).save(tmp_path / "a")
    hearts.result_of(replace(heart, t1=heart.t1 + 113)).save(tmp_path / "b")
    found = compare(capsys, tmp_path / "a", tmp_path / "b")
    assert (found["t1_from"], found["t1_difference_ms"]) == ("own", pytest.approx(-113, abs=0.1))
    assert found["reported_t1_b_ms"] - found["reported_t1_a_ms"] == pytest.approx(113, abs=0.1)
    assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b")]) == 0
    assert "each result's own map" in capsys.readouterr().out


def test_two_readers_cohorts_are_paired_by_their_pixels_and_the_slice_that_differs_comes_first(tmp_path, capsys):
    first, second, third = (hearts.result_of(hearts.draw(slices=2, size=64, noise=0.01, seed=k)) for k in range(3))
    edited = second.labels.copy()
    edited[1] = np.roll(edited[1], 2, 0)
    cohorts = {"a/1": first, "a/2": second, "a/3": third, "b/x": replace(second, labels=edited), "b/y": first}
    for folder, result in cohorts.items():
        result.save(tmp_path / folder)
    found = compare(capsys, tmp_path / "a", tmp_path / "b")
    worst, *others = found["slices"]
    assert (worst["case"], worst["slice"][-7:], found["only_in_a"], found["only_in_b"]) == ("2", "slice 2", ["3"], [])
    assert worst["contours"]["hd_epi_mm"] == pytest.approx(2 * second.geometry.pixel_mm[1])
    assert worst["reported"][0] == pytest.approx(second.measurements.of("myocardium", 1).mean)
    assert [each["contours"]["dice"] for each in others] == [1, 1, 1]
    assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b")]) == 0
    assert "mean of 4 slices\nOnly in A: 3" in capsys.readouterr().out
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252")):
        assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b")]) == 0
