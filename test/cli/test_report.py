"""The report in a real browser."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from elm_sparse_tracker.cli import main

pytestmark = pytest.mark.slow

TABLET = {'width': 768, 'height': 600}


@pytest.fixture(scope='module')
def report(tmp_path_factory):
    """Flights of a small target that vanishes in frame 8, a bag that is cut off, and a bad file."""
    pytest.importorskip('rosbags')
    suite = tmp_path_factory.mktemp('suite')
    random = np.random.default_rng(0)
    scene = cv2.resize(random.integers(90, 140, (12, 16, 3), np.uint8), (320, 240))
    shown = scene.copy()
    shown[100:116, 200:216] = cv2.resize(random.integers(0, 256, (4, 4, 3), np.uint8), (16, 16))
    for number in range(3):
        (folder := suite / f'flight{number}').mkdir()
        for index in range(20 + number):
            cv2.imwrite(str(folder / f'{index}.png'), shown if index < 8 else scene * 0)
        (folder / 'gt.txt').write_text('201,101,16,16\n' * (20 + number))
    assert main(['to-bag', str(folder), str(suite / 'cut'), '--storage=mcap']) == 0
    os.truncate(file := suite / 'cut/cut.mcap', file.stat().st_size // 2)
    (suite / 'bad.mp4').write_text('no video')
    folder = tmp_path_factory.mktemp('report')
    options = ['--sweep=presence.lost_below=0.01,0.4', '--seeds=2', '--start=3f']
    assert main(['evaluate', str(suite), *options, f'--report={folder}']) == 1
    return Path(folder, 'index.html').as_uri()


@pytest.fixture
def page(open_page, report):
    return open_page(report, viewport=TABLET)


def row(page, name):
    return page.locator(f'#triage tbody tr:has(td:first-child:has-text("{name}"))')


def test_the_comparison_is_on_the_first_screen(page):
    assert 'presence.lost_below' in page.locator('h2').first.inner_text()
    table = page.locator('table').first
    assert table.locator('tbody tr').count() == 2
    assert sum(table.bounding_box()[key] for key in ('y', 'height')) < TABLET['height']


def test_a_bad_file_is_one_row_and_a_cut_is_in_its_row(page):
    assert row(page, 'bad').count() == 1
    assert 'cut off' in row(page, 'cut').first.inner_text()


@pytest.mark.parametrize('width', [390, 768, 1400])
def test_pictures_and_causes_need_no_sideways_scrolling(page, width):
    page.set_viewport_size({'width': width, 'height': 600})
    rights = page.locator('#triage .frame, #triage .cause').evaluate_all(
        'parts => parts.map(part => part.getBoundingClientRect().right)'
    )
    assert 0 < min(rights) < max(rights) < width
    assert page.evaluate('document.documentElement.scrollWidth') <= width


def test_captions_give_the_time_in_the_recording_the_stamp_and_the_cause(page):
    start, moment, *_ = row(page, 'cut').first.locator('figcaption').all_inner_texts()
    assert start.split() == ['0:00.10', '(frame', '3):', 'start', 'stamp', '1.100000000']
    assert 'lost' in moment


def test_a_small_target_is_large_in_its_picture_and_a_lost_box_is_not_drawn_as_live(page):
    first, *_, last = row(page, 'flight0').first.locator('.frame').all()
    assert first.locator('.estimate').first.bounding_box()['width'] > 20
    assert (last.inner_text(), last.locator('.estimate').count()) == ('lost', 0)


def test_every_table_sorts_and_scrolls_to_its_top(page):
    page.evaluate('document.querySelectorAll("details").forEach(each => each.open = true)')
    for table in page.locator('table').all()[:3]:
        orders = []
        for _ in range(2):
            table.evaluate('table => table.parentElement.scrollTop = 500')
            table.locator('th').first.dispatch_event('click')
            orders.append(table.locator('td:first-child').all_inner_texts())
            assert table.evaluate('table => table.parentElement.scrollTop') == 0
        assert orders[0] == sorted(orders[0]) == orders[1][::-1]
    page.locator('#triage th', has_text='AUC').click()
    *aucs, unknown = page.locator('#triage td:nth-child(5)').evaluate_all(
        'cells => cells.map(cell => cell.dataset.value)'
    )
    assert (aucs, unknown) == (sorted(aucs, key=float, reverse=True), 'nan')


@pytest.mark.parametrize('closing', ['Escape', (384, 300), (3, 3)])
def test_an_enlarged_picture_closes_and_moves_nothing(page, closing):
    picture, neighbour = page.locator('#triage .frame').all()[:2]
    picture.scroll_into_view_if_needed()
    before = neighbour.bounding_box()
    picture.click()
    assert page.locator('dialog img').bounding_box()['width'] > 2 * before['width']
    assert neighbour.bounding_box() == before
    page.keyboard.press(closing) if closing == 'Escape' else page.mouse.click(*closing)
    assert (page.locator('dialog').is_visible(), neighbour.bounding_box()) == (False, before)


@pytest.mark.parametrize('name', ['cut', 'flight2'])
def test_a_link_lands_on_its_heading(page, name):
    page.get_by_role('link', name=name).first.click()
    section = page.locator('details', has=page.get_by_role('heading', name=name))
    assert 0 <= section.locator('h3').bounding_box()['y'] < 60
    assert section.locator('table').is_visible()
