"""Fixtures and settings for every test."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / 'shared'

STRICT = bool(os.environ.get('ELM_TRACKER_STRICT'))
"""Set by .ci/run, which installs everything, so that nothing missing can hide behind a skip."""

settings.register_profile(
    'repeatable',
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile('repeatable')


def fail_for_a_missing_library(report):
    """In a strict run, fail where `importorskip` has skipped without a reason of its own."""
    if STRICT and report.skipped and "could not import '" in str(report.longrepr):
        report.outcome, report.longrepr = 'failed', f'ELM_TRACKER_STRICT: {report.longrepr[2]}'


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_for_a_missing_library((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_for_a_missing_library((yield).get_result())


@pytest.fixture(scope='session')
def unavailable():
    """A function that skips the test for want of something, or fails it in a strict run."""
    return pytest.fail if STRICT else pytest.skip


@pytest.fixture(scope='session')
def shared():
    """The folder of real videos and bags beside the checkout."""
    if not (SHARED / 'sequences').is_dir():
        pytest.skip('needs the real videos and bags in ../shared')
    return SHARED


@pytest.fixture(scope='module')
def browser(unavailable):
    """Chromium under Playwright, whose event loop keeps `asyncio.run` from the same module."""
    playwright = pytest.importorskip('playwright.sync_api')
    chromium = shutil.which('chromium') or unavailable('needs chromium')
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=['--disable-gpu'])


@pytest.fixture
def open_page(browser):
    """A function that opens a URL in a new window. An error in a page's script fails the test."""
    pages, errors = [], []

    def open_url(url, **options):
        pages.append(browser.new_page(**options))
        pages[-1].on('pageerror', lambda error: errors.append(error))
        pages[-1].goto(url)
        return pages[-1]

    yield open_url
    for page in pages:
        page.close()
    assert not errors


@pytest.fixture
def tiny_weights(tmp_path):
    """A folder with a network of NanoTrack's shape. It sees a box of 64 pixels where red is 4."""
    pytest.importorskip('onnxruntime')
    onnx = pytest.importorskip('onnx')
    node = onnx.helper.make_node

    def save(name, nodes, inputs, outputs, **constants):
        def tensors(shapes):
            return [onnx.helper.make_tensor_value_info(it, 1, shapes[it]) for it in shapes]

        values = [
            onnx.numpy_helper.from_array(np.float32(it), key) for key, it in constants.items()
        ]
        graph = onnx.helper.make_graph(nodes, name, tensors(inputs), tensors(outputs), values)
        opset = onnx.helper.make_opsetid('', 14)
        model = onnx.helper.make_model(graph, opset_imports=[opset], ir_version=7)
        onnx.save(model, str(folder / f'nanotrack_{name}.onnx'))

    folder = tmp_path / 'tiny weights'
    folder.mkdir()
    red, logits = np.zeros((96, 3, 16, 16)), np.zeros((2, 96, 4, 4))
    red[0, 2], logits[1, 0] = 1 / (4 * 16 * 16), 40 / 16
    save(
        'backbone',
        [node('Conv', ['input', 'red'], ['output'], strides=[16, 16], pads=[0, 0, 1, 1])],
        {'input': [1, 3, 255, 255]},
        {'output': [1, 96, 16, 16]},
        red=red,
    )
    save(
        'head',
        [
            node('Conv', ['input2', 'logits', 'bias'], ['output1'], pads=[1, 1, 1, 1]),
            node('Conv', ['input2', 'nothing', 'sides'], ['output2']),
        ],
        {'input1': [1, 96, 8, 8], 'input2': [1, 96, 16, 16]},
        {'output1': [1, 2, 15, 15], 'output2': [1, 4, 15, 15]},
        logits=logits,
        bias=[25, 0],
        nothing=np.zeros((4, 96, 2, 2)),
        sides=[32] * 4,
    )
    return folder
