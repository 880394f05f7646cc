import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from t1moco.fields import compose, invert, jacobian, pixel_grid, resize, warp
from t1moco.motion.resampling import in_view, resample, unfold
from t1moco.smoothing import blur, gaussian

INSIDE = (..., slice(10, -10), slice(10, -10))
seeds = st.integers(0, 10_000)


def smooth(seed, channels, rms, sigma=8.0):
    values = blur(torch.randn(2, channels, 48, 64, generator=torch.Generator().manual_seed(seed)), sigma, (1, 1))
    return values * rms / values.square().mean().sqrt()


@given(seeds)
def test_resampling_is_scipys_cubic_spline(seed):
    frames, fields = smooth(seed, 1, 100, sigma=0.7)[:, 0], smooth(seed + 1, 2, 1.5)
    points = np.indices((48, 64)) + fields[0].flip(0).numpy()
    expected = ndimage.map_coordinates(frames[0].numpy(), points, order=3, mode="nearest")
    np.testing.assert_allclose(resample(frames, fields)[0][INSIDE], expected[INSIDE], atol=0.05)


def test_a_frame_with_a_zero_field_is_untouched():
    frames, fields = smooth(0, 1, 100)[:, 0], smooth(1, 2, 1)
    fields[1] = 0
    assert torch.equal(resample(frames, fields)[1], frames[1])


@given(seeds)
def test_composing_is_warping_twice(seed):
    image, first, second = smooth(seed, 1, 1), smooth(seed + 1, 2, 1), smooth(seed + 2, 2, 1)
    difference = warp(image, compose(first, second)) - warp(warp(image, first), second)
    assert difference[INSIDE].abs().max() < 0.03


@given(seeds)
def test_a_field_and_its_inverse_cancel(seed):
    fields = smooth(seed, 2, 1.2)
    assert compose(fields, invert(fields))[INSIDE].abs().max() < 0.01


def test_the_jacobian_of_a_linear_map_is_its_determinant_on_any_grid():
    x, y = pixel_grid(48, 64, torch.device("cpu"))
    fields = torch.stack([0.2 * x + 0.1 * y, 0.3 * x - 0.1 * y])[None]
    assert jacobian(fields).numpy() == pytest.approx(1.2 * 0.9 - 0.03, abs=1e-4)
    assert jacobian(resize(fields, 72, 40))[INSIDE].numpy() == pytest.approx(1.2 * 0.9 - 0.03, abs=1e-4)


@given(seeds)
def test_unfolding_leaves_no_fold(seed):
    fields = smooth(seed, 2, 6, sigma=3)
    assert jacobian(fields).min() < 0 < jacobian(unfold(fields)[0]).min()


def test_unfolding_keeps_the_field_away_from_the_fold():
    fields = smooth(0, 2, 0.5)
    fields[0, 0, 10, 10] += 5
    unfolded, _ = unfold(fields)
    assert torch.equal(unfolded[1], fields[1])
    assert torch.equal(unfolded[0, :, 30:], fields[0, :, 30:])


def test_pixels_fetched_from_outside_the_image_are_out_of_view():
    fields = torch.zeros(2, 2, 8, 10)
    fields[1, 0] = 2
    assert in_view(fields).all(0).tolist() == [True] * 8 + [False] * 2


@given(st.integers(8, 300), st.integers(4, 300), st.floats(0.1, 40))
def test_a_banded_filter_is_its_matrix(size, new_size, sigma):
    band, images = gaussian(size, sigma, torch.device("cpu"), new_size), torch.rand(2, size, size)
    torch.testing.assert_close(band.along_y(images), band.matrix @ images)
    torch.testing.assert_close(band.along_x(images), images @ band.matrix.T)
