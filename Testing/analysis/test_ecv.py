import os
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import t1moco
from t1moco import Map
from t1moco.analysis.ecv import Synthetic, ecv
from t1moco.analysis.ecv.alignment import align
from t1moco.analysis.ecv.matching import sample
from t1moco.analysis.ecv.pairing import onto_native_grid
from t1moco.analysis.measurements import WALL
from t1moco.analysis.polar import Ring
from t1moco.errors import InputError
from t1moco.geometry import Geometry
from Testing.support import hearts

SMALL = {"slices": 1, "size": 72, "pixel_mm": (1.8, 1.8)}


def scan(dicom=True, header=None, **drawing):
    source = hearts.identity(slices=drawing.get("slices", 1), **header or {}) if dicom else None
    return hearts.result_of(hearts.draw(**SMALL | drawing), source)


def moved(result, mm):
    affine = result.series.geometry.affine.copy()
    affine[:3, 3] += mm
    return hearts.altered(result, series=replace(result.series, geometry=Geometry(affine, 8)))


@pytest.fixture(scope="module")
def native():
    return scan()


@pytest.fixture(scope="module")
def post():
    return scan(post=True, shift_mm=(5, -3))


@pytest.mark.parametrize(("scarred", "allowed_points"), [(False, 1), (True, 1.3)])
def test_segment_values_from_different_breath_holds(scarred, allowed_points):
    """Frames are drawn, fitted and measured within the true contours. -s prints the figures."""
    rng, ecv_errors, t1_errors = np.random.default_rng(0), [], []
    for pair in range(int(os.environ.get("T1MOCO_PAIRS", 3))):
        lesion, turn = scarred * int(rng.integers(1, 17)), rng.uniform(0, 360)
        maps = []
        for after in (False, True):
            motion = {"shift_mm": rng.uniform(-8, 8, 2), "warp_mm": 1.2} if after else {}
            drawing = SMALL | motion | {"slices": 3, "noise": 0.03, "seed": 2 * pair + after}
            heart = hearts.draw(turn, lesion=lesion, post=after, **drawing)
            result = t1moco.process(hearts.series_of(heart, hearts.identity()), method="none")
            maps.append(replace(result, labels=heart.labels))
        found = ecv(*maps, hearts.HAEMATOCRIT)
        assert found.flags == ()
        for number in range(1, 17):
            true_ecv, true_t1 = (hearts.LESION_ECV, hearts.LESION_T1) if number == lesion else (hearts.WALL_ECV, 1000)
            ecv_errors.append(abs(found.measurements.segment_means[number] - true_ecv))
            t1_errors.append(100 * abs(maps[0].measurements.segment_means[number] / true_t1 - 1))
    print(f"ECV error: mean {np.mean(ecv_errors):.2f}, worst {max(ecv_errors):.2f} points")
    print(f"Within 1 point: {np.sum(np.less(ecv_errors, 1))} of {len(ecv_errors)} segments")
    print(f"T1 error: mean {np.mean(t1_errors):.2f}, worst {max(t1_errors):.2f}%")
    assert max(ecv_errors) < allowed_points
    assert max(t1_errors) < 1.5


def test_the_haematocrit_is_a_fraction_or_a_percentage(native, post):
    fraction, percent, lower = (ecv(native, post, hct) for hct in (0.42, 42, 0.3))
    assert fraction.measurements.of(WALL).mean == pytest.approx(26, abs=0.3)
    np.testing.assert_allclose(fraction.values, percent.values, rtol=1e-6)
    assert lower.measurements.of(WALL).mean == pytest.approx(26 * 0.7 / 0.58, abs=0.4)


@pytest.mark.parametrize("hct", [0, 0.042, 4.2, 1, 420, -0.42, np.nan])
def test_an_impossible_haematocrit_is_refused(native, post, hct):
    with pytest.raises(InputError, match="haematocrit must be"):
        ecv(native, post, hct)


def test_a_synthetic_haematocrit_is_labelled_and_bound_to_its_field_strength(native, post):
    found = ecv(native, post, Synthetic())
    assert found.ecv.haematocrit == pytest.approx(866 / 1600 - 0.1232, abs=0.002)
    assert found.ecv.synthetic_haematocrit
    assert "SYNTHETIC" in t1moco.facts(found)["Haematocrit"]
    assert [flag.code for flag in found.flags if flag.doubts_pixels] == ["synthetic_haematocrit"]
    stronger = scan(header={"MagneticFieldStrength": 3})
    with pytest.raises(InputError, match=r"1\.5 T"):
        ecv(stronger, post, Synthetic())
    assert ecv(stronger, post, Synthetic((800, -0.1))).ecv.haematocrit == pytest.approx(0.4, abs=0.002)


def test_the_post_contrast_map_may_have_another_grid_and_no_contours(native):
    post = scan(post=True, turn=90, mirrored=True, pixel_mm=(1.4, 1.7), size=100, shift_mm=(-9, 12))
    found = ecv(native, replace(post, labels=None), 42)
    assert found.values.shape == native.maps.t1.shape
    assert found.measurements.of(WALL).mean == pytest.approx(26, abs=0.3)
    assert "ecv_alignment" in [flag.code for flag in found.flags]


def test_slices_pair_by_position_and_each_has_its_own_blood():
    native, post = scan(slices=3), scan(slices=3, post=True, apex_first=True)
    rates = 1 / native.maps.t1[::-1]
    washed_out = 1 / (rates + (1 / post.maps.t1 - rates) * np.array([0.7, 0.85, 1])[:, None, None])
    post = hearts.altered(post, maps=replace(post.maps, t1=washed_out.astype(np.float32)))
    found = ecv(native, post, 42)
    assert list(found.measurements.segment_means.values()) == pytest.approx([26] * 16, abs=0.6)
    assert [after for _, after in found.ecv.blood_t1_ms.values()] == pytest.approx([330, 375, 433], abs=2)


def test_a_slice_without_a_partner_has_no_ecv(post):
    found = ecv(scan(slices=3), post, 42)
    assert np.isfinite(found.values).any((1, 2)).tolist() == [False, True, False]
    assert [flag.slice for flag in found.flags if flag.code == "no_partner"] == [0, 2]


def test_a_heart_beyond_reach_is_never_quietly_measured(native):
    try:
        found = ecv(native, scan(post=True, shift_mm=(0, 36)), 42)
    except InputError:
        return
    assert "ecv_alignment" in [flag.code for flag in found.flags]


def test_pairs_that_cannot_be_are_refused(native, post):
    tilted = hearts.altered(post, series=replace(post.series, geometry=Geometry(np.diag([1.8, 1.8, 8, 1]), 8)))
    for first, second, message in [
        (post, native, "wrong order"),
        (native, native, "same scan"),
        (ecv(native, post, 42), post, "two maps of T1"),
        (native, scan(noise=0.01), "not a native and a post-contrast"),
        (post, scan(post=True), "not a native and a post-contrast"),
        (native, scan(post=True, header={"PatientID": "other"}), "different patients"),
        (native, scan(post=True, header={"PatientName": "Other^One"}), "different patients"),
        (native, scan(post=True, header={"StudyInstanceUID": "1.2.3", "StudyDate": "20250101"}), "different days"),
        (native, moved(post, 9 * hearts.APEX), "different planes, 9 mm"),
        (native, tilted, "different planes"),
        (replace(native, labels=np.zeros_like(native.labels)), post, "no contours"),
    ]:
        with pytest.raises(InputError, match=message):
            ecv(first, second, 42)


def codes(found):
    return [(flag.code, flag.slice) for flag in found.flags if flag.doubts_pixels]


def test_another_sequence_or_t1_factor_is_flagged(native, post):
    assert codes(ecv(native, post, 42)) == []
    for changes in ({"sequence": t1moco.Sequence.SHMOLLI}, {"t1_factor": 1.0365}):
        other = replace(post, provenance=replace(post.provenance, **changes))
        assert codes(ecv(native, other, 42)) == [("ecv_mismatch", None)]


@pytest.mark.parametrize(
    ("keyword", "code"), [("StudyInstanceUID", "ecv_other_study"), ("FrameOfReferenceUID", "ecv_other_space")]
)
def test_another_study_or_frame_of_reference_on_the_same_day_is_flagged(native, keyword, code):
    assert codes(ecv(native, scan(post=True, header={keyword: "1.2.3"}), 42)) == [(code, None)]


def test_an_implausible_ecv_is_flagged(native, post):
    found = ecv(native, post, 0.72)
    assert found.measurements.of(WALL).mean == pytest.approx(26 * 0.28 / 0.58, abs=0.3)
    assert codes(found) == [("ecv_implausible", None)]


def test_a_slice_with_too_little_blood_has_no_ecv():
    native, post = scan(slices=3), scan(slices=3, post=True)
    native.values[2][native.labels[2] == 1] = np.nan
    found = ecv(native, post, 42)
    assert ("no_blood", 2) in codes(found)
    assert np.isfinite(found.values).any((1, 2)).tolist() == [True, True, False]


def test_input_without_identity_is_accepted_with_a_flag():
    found = ecv(scan(dicom=False), hearts.altered(scan(dicom=False, post=True), synthetic=True), 42)
    assert {"no_identity", "synthetic"} <= {flag.code for flag in found.flags}
    assert found.provenance.synthetic


@pytest.mark.parametrize("case", ["native1", "native2"])
def test_real_anatomy_is_aligned_as_finished_maps(data, case):
    """The post-contrast map is made from a real native one, so that the ECV without motion is known."""
    t1, sectors = (
        nib.load(data / "molli" / case / f"{name}.nii.gz").get_fdata().T for name in ("reference_t1", "segments")
    )
    t1 = np.where(t1 > 100, t1, np.nan).astype(np.float32)
    wall = ndimage.binary_dilation(sectors[0] > 0)
    labels = (ndimage.binary_fill_holes(wall).astype(np.uint8) + wall)[None]
    post = 1 / (1 / t1 + np.interp(t1, [400, 1240, 1800], [0.1, 0.45, 1]) / 500)
    post = np.nan_to_num(post, nan=300) * np.random.default_rng(0).normal(1, 0.03, post.shape)
    shifted = 1 / ndimage.shift(1 / post[0], (4.4, -2.7), mode="nearest")[None].clip(1e-4)
    geometry = Geometry(np.diag([1.8, 1.8, 8, 1]), 8)
    native = Map.finished(t1, geometry, labels=labels)
    native = replace(native, provenance=replace(native.provenance, pure_wall=False))  # the borders show misalignment
    found = ecv(native, Map.finished(shifted.astype(np.float32), geometry), 42)
    middle = found.measurements.layout.masks[WALL]
    expected = 58 * np.interp(t1[middle], [400, 1240, 1800], [0.1, 0.45, 1]).mean()
    assert found.measurements.of(WALL).mean == pytest.approx(expected, abs=1)


def test_each_blood_t1_is_that_of_its_own_maps_pool(native):
    post = scan(post=True, shift_mm=(5, -3))
    cavity = post.labels[0] == 1
    smaller = ndimage.binary_erosion(cavity, iterations=5)
    post.values[0][cavity & ~smaller], post.labels[0][cavity & ~smaller] = 420, 2
    own = [each.measurements.of("blood pool").mean for each in (native, post)]
    assert ecv(native, post, 42).ecv.blood_t1_ms[0] == pytest.approx(own)
    assert own[1] == pytest.approx(330, abs=3)


def test_contours_align_a_post_contrast_map_whose_wall_hardly_shows(native):
    post = scan(post=True, shift_mm=(5, -3))
    post.values[post.labels > 0] = np.random.default_rng(0).normal(400, 60, (post.labels > 0).sum())
    post.values[post.labels == 0] = np.random.default_rng(1).normal(400, 60, (post.labels == 0).sum())
    ring = Ring.find(native.labels[0], SMALL["pixel_mm"])
    points = align(native.values[0], ring, onto_native_grid(native, post)[0]).points
    assert t1moco.dice(sample((post.labels[0] == 2).astype(float), points) > 0.5, ring.wall) > 0.85


@pytest.mark.parametrize("pixels", [5, 12])
def test_a_misplaced_post_contrast_contour_does_not_confirm_itself(native, post, pixels):
    found = ecv(native, replace(post, labels=np.roll(post.labels, pixels, 2)), 42)
    assert ("ecv_alignment", 0) in codes(found)
