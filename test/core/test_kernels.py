"""Each compiled kernel against its numpy form, on the calls that real trackers make."""

import copy
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from elm_sparse_tracker import Detection, MultiTracker, Tracker, TrackerConfig
from elm_sparse_tracker.core import fourier, kernels
from elm_sparse_tracker.core.camera_changes import CameraSettings, zoom_step
from elm_sparse_tracker.core.filters.dense_elm import everywhere
from elm_sparse_tracker.core.matching import best_match

TOLERANCES = {
    'warp': 0.01,
    'cell_features': 0.02,
    'confidences_under': 0.02,
    'side_profiles': 0.01,
    'channel_patches': 0.02,
    'patch_channels': 0.01,
    'grey_patches': 0.01,
    'rounded_product': 0.03,
    'best_match': 0.002,
}
"""Relative errors where OpenCV rounds to 1/32 of a pixel, a value falls into the next bin, or
the factors of a product are rounded to eight bits. OpenCV's correlation of a nearly blank part
is off by up to 0.001 on some processors, since it sums in single precision."""
ODD_SIZES = {'window.cells': 33, 'features.cell': 3, 'features.orientations': 5}
ODD_SIZES |= {'patches.size': 12, 'patches.blocks': 4, 'sparse.iterations': 4}
SMALL = {'particles.count': 170, 'elm.hidden_nodes': 60}


@pytest.fixture(scope='module')
def compiled(unavailable):
    if kernels.KIND != 'compiled':
        (pytest.skip if 'ELM_TRACKER_KERNELS' in os.environ else unavailable)('needs the kernels')
    from elm_sparse_tracker.core.kernels import _compiled

    return _compiled


@pytest.fixture(scope='module')
def calls(compiled):
    """The arguments that each kernel gets, in colour and grey, at the usual and at odd sizes."""
    recorded = {name: [] for name in kernels.NUMPY_FORMS}

    def recording(name):
        def call(*arguments):
            recorded[name].append(copy.deepcopy(arguments))
            return getattr(compiled, name, kernels.NUMPY_FORMS[name])(*arguments)

        return call

    noise = np.random.default_rng(0).integers(0, 255, (20, 27, 3), np.uint8)
    colour = cv2.resize(noise, (160, 120), interpolation=cv2.INTER_CUBIC)
    with pytest.MonkeyPatch.context() as patch:
        for module in [it for name, it in sys.modules.items() if name.startswith('elm_sparse')]:
            for name in recorded.keys() & vars(module).keys() if module is not compiled else ():
                patch.setattr(module, name, recording(name))
        for preset, changes in [('default', {}), ('default', ODD_SIZES), ('paper', SMALL)]:
            for image in (colour, colour[..., 0]):
                tracker = Tracker(TrackerConfig.preset(preset).with_values(changes))
                tracker.init(image, (10, 70, 40, 30))
                for step in (1, 2, 3):
                    tracker.update(np.roll(image, step, axis=1))
                for _ in range(2):  # The search has a kernel of its own.
                    tracker.update(image[::-1].copy())
        zoom_step(CameraSettings(), colour[:48, :64, 0], cv2.resize(colour[:32, :43, 0], (64, 48)))
        MultiTracker().update(colour, [Detection((10, 70, 40, 30))])
    return recorded


def parts(name, arguments, result):
    if name == 'best_match':  # Corners tie along a straight edge, so compare how well each fits.
        (image, part), (best, (x, y)) = arguments, result
        there = image[int(y) : int(y) + part.shape[0], int(x) : int(x) + part.shape[1]]
        return [best, kernels.NUMPY_FORMS[name](there, part)[0]]
    return list(result) if isinstance(result, tuple) else [result]


@pytest.mark.parametrize('name', sorted(kernels.NUMPY_FORMS))
def test_a_kernel_equals_its_numpy_form(name, compiled, calls):
    if name == 'rounded_product' and not hasattr(compiled, name):
        pytest.skip('this processor does not multiply bytes')
    assert calls[name]
    for arguments in calls[name]:
        outcomes = []
        for form in (kernels.NUMPY_FORMS[name], getattr(compiled, name)):
            own = copy.deepcopy(arguments)
            result = form(*own)
            outcomes.append([own[0], *parts(name, own, result)])
        for expected, actual in zip(*outcomes, strict=True):
            assert np.shape(actual) == np.shape(expected)
            error = np.linalg.norm(np.subtract(actual, expected, dtype=complex))
            assert error <= TOLERANCES.get(name, 1e-4) * np.linalg.norm(expected) + 1e-6


@given(st.integers(1, 5), st.integers(1, 5), st.booleans(), st.integers(0, 999))
def test_a_warp_repeats_the_edges_of_any_image(compiled, rows, columns, grey, seed):
    random = np.random.default_rng(seed)
    # OpenCV 4.5 refuses a colour image of one pixel.
    shape = (rows, columns) if grey or rows == columns == 1 else (rows, columns, 3)
    image = random.integers(0, 255, shape, np.uint8)
    arguments = image, random.normal([2, 2, 0, 2, 0, 0], 1), -1.0, -1.0, 1.0, 1.0, 50, 3
    assert_allclose(
        compiled.warp(*arguments), kernels.NUMPY_FORMS['warp'](*arguments) + 0.0, atol=9
    )


@given(st.integers(2, 48))
def test_the_transforms_equal_numpys(side):
    planes = np.random.default_rng(side).normal(size=(side, side, 16)).astype(np.float32)
    assert_allclose(fourier.rfft2(planes), np.fft.rfft2(planes, axes=(1, 0)), atol=1e-3)
    ones = np.ones_like(fourier.rfft2(planes))
    assert_allclose(everywhere(fourier.rfft2(planes), (ones,))[0], planes.sum(axis=2), atol=1e-3)


@given(st.integers(2, 12), st.integers(2, 12), st.integers(0, 12), st.integers(0, 12))
def test_the_best_match_is_the_highest_correlation(width, height, across, down):
    random = np.random.default_rng([width, height, across, down])
    image = random.integers(0, 255, (height + down, width + across), np.uint8)
    part = random.integers(0, 255, (height, width), np.uint8)
    places = np.lib.stride_tricks.sliding_window_view(image, part.shape).reshape(-1, part.size)
    correlations = np.corrcoef(part.ravel(), places)[0, 1:].reshape(down + 1, across + 1)
    best, (x, y) = best_match(image, part)
    assert_allclose([best, correlations[int(y), int(x)]], correlations.max(), atol=1e-3)


def test_a_blank_part_matches_anywhere_and_a_blank_place_nothing():
    blank, ramp = np.full((8, 8), 90, np.uint8), np.arange(64, dtype=np.uint8).reshape(8, 8)
    assert best_match(ramp, blank[:4, :4])[0] == 1
    assert best_match(blank, ramp[:4, :4])[0] == 0


def test_arrays_that_do_not_fit_are_refused(compiled):
    spectrum = np.zeros((3, 4, 8), np.complex64)
    with pytest.raises(ValueError, match='do not fit'):
        compiled.everywhere(spectrum, (spectrum[:1],))
    with pytest.raises(ValueError, match='do not fit'):
        compiled.rfft2(np.zeros((4, 4, 3), np.float32))
    with pytest.raises(ValueError, match='do not fit'):
        compiled.best_match(np.zeros((4, 4), 'u1'), np.zeros((5, 2), 'u1'))
    with pytest.raises(ValueError, match='do not fit'):  # A change to a copy would be lost.
        compiled.update_histograms(np.zeros((2, 4096)), np.zeros((1, 1), 'u1'), [1, 1], 1, 1)


def test_a_result_is_writable_and_outlives_its_first_array(compiled):
    view = compiled.rfft2(np.ones((4, 4, 8), np.float32))[0, 0]
    for _ in range(3):
        compiled.rfft2(np.zeros((4, 4, 8), np.float32))
    view += 1
    assert_allclose(view, 17)


PROGRAM = """
import sys, numpy as np, elm_sparse_tracker as package
from elm_sparse_tracker.core import kernels
image = np.random.default_rng(0).integers(0, 255, (30, 40), np.uint8).repeat(4, 0).repeat(4, 1)
tracker = package.Tracker()
tracker.init(image, (60, 40, 40, 30))
print(kernels.KIND, 'scipy' in sys.modules, round(tracker.update(np.roll(image, 8, 1)).box[0]))
"""


@pytest.mark.parametrize(('kind', 'loads_scipy'), [('compiled', False), ('numpy', True)])
def test_either_kind_tracks_and_only_numpy_needs_scipy(compiled, kind, loads_scipy):
    environment = os.environ | {'ELM_TRACKER_KERNELS': kind}
    output = subprocess.check_output([sys.executable, '-c', PROGRAM], env=environment, text=True)
    assert output.split()[:2] == [kind, str(loads_scipy)]
    assert abs(int(output.split()[2]) - 68) <= 1
