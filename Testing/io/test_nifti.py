"""Our NIfTI reader and writer, against nibabel."""

import nibabel as nib
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from t1moco.geometry import Geometry
from t1moco.io.nifti import NiftiFile, image_writer, read_image

FLIP = np.diag([-1, -1, 1, 1])
QUICK = settings(max_examples=50, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


@st.composite
def affines(draw):
    angles = draw(st.tuples(*[st.sampled_from([0, 20, 90, 135, 180])] * 3))
    spacing = draw(st.tuples(*[st.sampled_from([-1.25, 2.1, 8])] * 3))
    axes = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * spacing
    return np.block([[axes, np.array([[-31.5], [123.456789], [40]])], [0, 0, 0, 1]])


@QUICK
@given(
    affines(),
    st.sampled_from([nib.Nifti1Image, nib.Nifti2Image]),
    st.sampled_from("<>"),
    st.sampled_from(["u1", "i2", "u2", "f4", "f8"]),
    st.sampled_from(["qform", "sform", "both"]),
    st.sampled_from(["a.nii", "a.nii.gz"]),
)
def test_files_are_read_as_nibabel_reads_them(tmp_path, affine, version, order, stored, forms, name):
    values = np.random.default_rng(0).normal(100, 300, (5, 4, 3, 2))
    values[0, 0, 0, 0] = np.nan if "f" in stored else 0
    image = version(values, None, version.header_class(endianness=order), dtype=np.dtype(order + stored))
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"moves the pixels"))
    sheared = affine @ [[1, 0, 0.3, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    image.set_qform(affine, code=int(forms != "sform"))
    image.set_sform(sheared, code=int(forms != "qform"))
    nib.save(image, tmp_path / name)
    ours, theirs = NiftiFile.open(tmp_path / name), nib.load(tmp_path / name)
    np.testing.assert_allclose(ours.read().T, theirs.get_fdata(), rtol=1e-7)
    assert ours.affine == pytest.approx(FLIP @ theirs.affine, abs=5e-3 if forms == "qform" else 0)


@QUICK
@given(affines(), st.sampled_from(["u1", "f4"]), st.sampled_from([(2, 4, 5), (2, 3, 4, 5), (1, 3, 2, 4, 5)]))
def test_nibabel_reads_what_we_write(tmp_path, affine, kind, shape):
    array = np.random.default_rng(0).uniform(0, 200, shape).astype(kind)
    array.flat[0] = np.nan if kind == "f4" else 0
    with image_writer() as write_images:
        write_images(tmp_path, {"a": array}, Geometry(affine, 8), [])
    theirs = nib.load(tmp_path / "a.nii.gz")
    np.testing.assert_array_equal(np.moveaxis(theirs.get_fdata(), (0, 1), (-1, -2)), array)
    np.testing.assert_array_equal(read_image(tmp_path, "a", Geometry(affine, 8)), array, strict=True)
    assert theirs.get_sform() == pytest.approx(FLIP @ affine, abs=1e-5)
    assert theirs.get_qform() == pytest.approx(FLIP @ affine, abs=5e-3)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_cut_file_is_never_filled_in(tmp_path, name):
    nib.save(nib.Nifti1Image(np.random.default_rng(0).random((9, 9, 9)), FLIP), path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-16])
    with pytest.raises((ValueError, EOFError)):
        NiftiFile.open(path).read()
