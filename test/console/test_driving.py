"""Every way in which a page could move the robot, or fail to stop it, against one's wish."""

import pytest

from elm_sparse_tracker.console.backend import Command, Viewer
from elm_sparse_tracker.console.driving import MAX_LAG, Driving

DRIVER, OTHER = Viewer(), Viewer()
MOVING = ['go', 'pick', 'drop', 'set']


@pytest.fixture
def sent():
    """What the follower has got since Go: True or False for `enable`, and 'alive'."""
    return []


@pytest.fixture
def driving(sent):
    driving = Driving(sent.append, lambda: sent.append('alive'))
    driving.go(DRIVER, 0.0)
    assert sent == ['alive', True]
    sent.clear()
    return driving


def test_only_prompt_answers_of_the_driver_keep_the_robot_going(driving, sent):
    driving.admit(Command(OTHER, 'alive', 10.0), 10.0)
    driving.admit(Command(DRIVER, 'alive', 10.0), 10.1 + MAX_LAG)
    assert sent == []
    driving.admit(Command(DRIVER, 'alive', 12.0), 12.3)
    assert sent == ['alive']


@pytest.mark.parametrize('action', MOVING)
def test_a_command_that_was_stuck_in_the_link_is_refused(driving, action):
    assert driving.admit(Command(DRIVER, action, 10.0), 10.3)
    with pytest.raises(ValueError, match='too late'):
        driving.admit(Command(DRIVER, action, 10.0), 10.1 + MAX_LAG)


def test_any_page_stops_however_late_and_a_go_that_crossed_it_is_refused(driving, sent):
    driving.admit(Command(OTHER, 'stop'), 10.0)
    driving.admit(Command(DRIVER, 'alive', 10.0), 10.1)
    assert sent == [False]
    with pytest.raises(ValueError, match='Stop was pressed'):
        driving.admit(Command(DRIVER, 'go', 9.9), 10.1)
    assert driving.admit(Command(DRIVER, 'go', 10.1), 10.2)


def test_only_the_driver_stops_the_robot_by_leaving(driving, sent):
    driving.admit(Command(OTHER, 'leave'), 10.0)
    assert sent == []
    driving.admit(Command(DRIVER, 'leave'), 10.0)
    assert sent == [False]


@pytest.mark.parametrize('action', MOVING[1:])
def test_an_onlooker_cannot_redirect_the_robot(driving, action):
    with pytest.raises(ValueError, match='Another page'):
        driving.admit(Command(OTHER, action, 10.0), 10.0)


def test_stop_is_repeated_until_the_follower_answers(driving, sent):
    driving.stop(10.0)
    assert driving.update('following', 10.1)
    driving.confirm(False, 10.15)
    assert not driving.update('disabled', 10.2)
    assert sent == [False, False]


def test_a_follower_that_was_stopped_elsewhere_is_fed_no_longer(driving, sent):
    driving.update('disabled', 0.05)  # It has not yet heard of Go.
    assert driving.driver is DRIVER
    driving.update('disabled', 10.0)
    driving.admit(Command(DRIVER, 'alive', 10.0), 10.0)
    assert sent == []


def test_a_follower_that_obeys_go_only_after_a_stall_is_stopped_again(driving, sent):
    driving.update('disabled', 10.0)
    driving.confirm(True, 11.0)
    assert sent == [False]
