"""`elm-tracker view` in a real browser, from opening a recording to the saved files."""

import csv
import re
import shlex
import signal
import subprocess
import sys

import cv2
import pytest

from elm_sparse_tracker.cli import main
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import Scene
from elm_sparse_tracker.io.sources import open_source

expect = pytest.importorskip('playwright.sync_api').expect
pytestmark = pytest.mark.slow

LENGTH = 24
NAME = "<b>it's a flight"


@pytest.fixture(scope='module')
def scene():
    return Scene()


@pytest.fixture
def view(scene, tmp_path):
    """The URL of the command, which runs on a folder of images until Ctrl-C."""
    (tmp_path / NAME).mkdir()
    for frame in flight.frames(scene, LENGTH):
        cv2.imwrite(str(tmp_path / NAME / f'{frame.index:03}.jpg'), frame.image)
    command = [sys.executable, '-m', 'elm_sparse_tracker', 'view', str(tmp_path / NAME)]
    pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE, 'text': True}
    with subprocess.Popen([*command, '--port', '0', '--seed', '3'], **pipes) as process:
        try:
            yield re.search(r'http\S+', process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.communicate(timeout=60)[1], process.returncode) == ('', 0)


def seek(page, index):
    expect(page.locator('#seek')).to_have_attribute('max', str(LENGTH - 1))
    page.locator('#seek').fill(str(index))
    expect(page.locator('#position')).to_have_text(re.compile(f'frame {index}$'))
    page.wait_for_function('() => picture.shown')


def drag(page, box):
    area = page.locator('#picture').bounding_box()
    x, y, width, height = (value * area['width'] / 640 for value in box)
    page.mouse.move(area['x'] + x, area['y'] + y)
    page.mouse.down()
    page.mouse.move(area['x'] + x + width, area['y'] + y + height, steps=3)
    page.mouse.up()
    expect(page.locator('#position')).to_contain_text(f'frame {LENGTH - 1}')


def save(page, button):
    with page.expect_download() as download:
        page.get_by_role('button', name=button).click()
    return download.value.path()


def test_a_corrected_track_is_saved_as_the_copied_commands_would_write_it(
    view, scene, open_page, tmp_path, monkeypatch
):
    page = open_page(view, permissions=['clipboard-read', 'clipboard-write'])
    expect(page.locator('#title')).to_have_text(NAME)
    scenery = (400, 300, 60, 60)
    seek(page, 4)
    drag(page, scenery)
    seek(page, 12)
    drag(page, flight.truth_at(scene, 12).box)
    lines = save(page, 'Save CSV').read_text().splitlines()
    boxes = {int(it['frame']): [float(it[key]) for key in 'xywh'] for it in csv.DictReader(lines)}
    assert list(boxes) == list(range(4, LENGTH))
    assert boxes[4] == pytest.approx(scenery, abs=1)
    assert overlap(boxes[LENGTH - 1], flight.truth_at(scene, LENGTH - 1).box) > 0.6

    page.get_by_role('button', name='Copy command').click()
    expect(page.locator('#notice')).to_have_text('Copied.')
    monkeypatch.chdir(tmp_path)
    rows = []
    for words in map(shlex.split, page.evaluate('navigator.clipboard.readText()').splitlines()):
        assert main(words[1:]) == 0
        rows += (tmp_path / words[-1]).read_text().splitlines()[1:]
    assert rows == lines[1:]

    with open_source(save(page, 'Save video').rename(tmp_path / 'saved.mp4')) as video:
        assert len(list(video)) == LENGTH - 4

    page.get_by_role('button', name='Remove box').click()
    expect(page.locator('#command')).not_to_contain_text('--end')
    without = save(page, 'Save CSV').read_text().splitlines()
    assert len(without) == len(lines)
    assert without[:9] == lines[:9]
    assert without[9] != lines[9]


def test_a_box_can_be_marked_by_keyboard_alone(view, open_page):
    page = open_page(view)
    seek(page, 0)
    page.keyboard.press('ArrowRight')
    expect(page.locator('#position')).to_contain_text('frame 1')
    page.locator('#picture').focus()
    for key in ('Enter', 'ArrowLeft', 'Shift+ArrowDown', 'Enter'):
        page.keyboard.press(key)
    expect(page.locator('#command')).to_contain_text('--roi 284,192,64,100 --start 1f')
