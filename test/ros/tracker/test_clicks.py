import pytest

from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.tracker.clicks import Click, Clicks


def boxes(*presses, mode='corners'):
    clicks, settings = Clicks(), NodeSettings(click_mode=mode)
    return [box for x, y, at in presses if (box := clicks.add(Click((x, y), at), settings))]


def test_a_stray_click_does_not_become_a_corner():
    assert boxes((5, 5, 0), (50, 40, 60), (30, 70, 62)) == [(30, 40, 20, 30)]


@pytest.mark.parametrize('second', [(50, 40, 0.1), (52, 43, 0.2), (56, 46, 3), (150, 41, 1)])
def test_clicks_that_enclose_next_to_nothing_are_refused(second):
    with pytest.raises(ValueError, match='pixels apart'):
        boxes((50, 40, 0), second)


def test_a_double_click_on_the_second_corner_leaves_no_corner_behind():
    assert boxes((5, 5, 0), (50, 40, 1), (51, 41, 1.2), (300, 300, 3)) == [(5, 5, 45, 35)]


def test_a_double_click_on_a_centre_counts_once():
    presses = (100, 100, 0), (101, 99, 0.2), (100, 100, 5)
    assert boxes(*presses, mode='center') == [(68, 68, 64, 64)] * 2
