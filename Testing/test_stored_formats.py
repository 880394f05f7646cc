"""What a release wrote must open in every later one. Add to `stored/` with each new format, and never remake it."""

import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

import t1moco
from t1moco.cli import main


def test_a_result_folder_of_format_1_opens_and_saves_again(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored" / "result-1.zip", tmp_path / "old")
    result = t1moco.load(tmp_path / "old")
    assert result.correction.settings.reference == {0: 3}
    assert result.series.frames.shape == result.correction.corrected.shape == (1, 8, 48, 48)
    assert abs(result.correction.displacement).max() == pytest.approx(1.1715, abs=1e-4)
    assert np.median(result.maps.t1[result.labels == 2]) == pytest.approx(996.807, abs=1e-3)
    result.save(tmp_path / "new")
    assert (tmp_path / "new" / "dicom" / "t1" / "0001.dcm").is_file()


@pytest.fixture
def folders(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored" / "folders-1.zip", tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["result-from-dicom", "measured-map", "ecv"])
def test_each_kind_of_folder_of_format_1_opens_whole(folders, name):
    t1moco.load(folders / name).save(folders / "new")
    old, new = (json.loads((folders / each / "report.json").read_bytes()) for each in (name, "new"))
    for key in ("kind", "quantity", "identity", "series", "geometry", "method", "haematocrit", "blood_t1_ms"):
        assert new.get(key) == old.get(key)
    assert new["choices"].items() >= old["choices"].items()
    assert new.get("settings", {}).items() >= old.get("settings", {}).items()
    assert [flag["code"] for flag in new["flags"]] == [flag["code"] for flag in old["flags"]]
    for ours, theirs in zip(new["measurements"], old["measurements"], strict=True):
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs)
    for stem in old["images"]:
        np.testing.assert_array_equal(*(nib.load(folders / each / f"{stem}.nii.gz").dataobj for each in (name, "new")))


def test_a_half_finished_batch_of_format_1_resumes(folders):
    (done,) = (folders / "batch").glob("*/*/t1.nii.gz")
    written = done.stat().st_mtime_ns
    assert main(["batch", str(folders / "export"), "-o", str(folders / "batch"), "--method", "none"]) == 0
    assert done.stat().st_mtime_ns == written
    assert len([*(folders / "batch").glob("*/*/t1.nii.gz")]) == 2


def test_a_signed_study_of_release_0_2_keeps_its_values_and_its_approval(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored" / "study-1.zip", tmp_path / "old")
    t1moco.load_study(tmp_path / "old").save(tmp_path / "new")
    old, new = (json.loads((tmp_path / each / "study.json").read_bytes()) for each in ("old", "new"))
    assert new["approved"] and new["signature"] == old["signature"]
    for number, values in old["segments"].items():
        assert new["segments"][number] == pytest.approx(values, abs=0.01)
    assert t1moco.load_study(tmp_path / "new").approval
