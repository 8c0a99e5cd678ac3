"""A follower on a robot that obeys after a lag, behind a perfect tracker that is 100 ms late."""

import math

import numpy as np
import pytest

from elm_sparse_tracker.control.clock import TimeoutClock
from elm_sparse_tracker.control.follower import Follower, Position
from elm_sparse_tracker.control.selection import TargetBox
from elm_sparse_tracker.control.settings import FollowerSettings
from elm_sparse_tracker.demo.walk import camera_pose
from elm_sparse_tracker.spatial.kalman import State


class Robot:
    STEP, DELAY, FOCAL, IMAGE = 0.05, 0.1, 500.0, np.array([640.0, 480.0])

    def __init__(self, position=(0, 0, 0), selected='1', **values):
        self.now, self.wall, self.slowdown, self.pose_age = 5000.0, 0.0, 1, 0.0
        self.position, self.yaw, self.speeds = np.array(position, float), 0.0, np.zeros(5)
        self.last_pose = None  # While this is set, no newer pose arrives.
        self.settings = FollowerSettings(**{'enabled': True} | values)
        self.clock = TimeoutClock(self.stamp, lambda: self.wall)
        self.follower = Follower(self.clock, self.pose, self.settings)
        self.selection = self.follower.selection
        if selected is not None:
            self.selection.choose(selected)

    def stamp(self, age=0.0):
        return round((self.now - age) * 1e9)

    def level_pose(self):
        return camera_pose(self.position.copy(), self.yaw, 0).levelled(optical=True)

    def pose(self, frame):
        if self.pose_age is None:
            raise ValueError('no camera_pose has arrived')
        return self.last_pose or (self.stamp(self.pose_age), self.level_pose())

    def tick(self, seconds=STEP):
        """Let time pass, in which the robot moves, and return the follower's decision."""
        self.now, self.wall = self.now + seconds, self.wall + self.slowdown * abs(seconds)
        self.position += self.STEP * self.level_pose().rotation @ self.speeds[:3]
        self.yaw += self.STEP * self.speeds[3]
        self.decision = self.follower.step()
        self.speeds += 0.3 * (np.array(self.decision.command) - self.speeds)
        return self.decision

    def wait(self, seconds):
        return [self.tick() for _ in range(round(seconds / self.STEP))]

    def show(self, size=(60, 170), center=(320, 240), target_id='1', age=DELAY, scale=1, ray=None):
        """Give a detection and its bearing; `ray` False leaves the bearing out."""
        box = TargetBox(
            target_id, scale * np.array(center), scale * np.array(size), self.stamp(age)
        )
        self.selection.take_box(box)
        if ray is not False:
            ray = ray or (*(center - self.IMAGE / 2), self.FOCAL)
            self.selection.take_bearing(ray, box.stamp_ns)

    def see(self, *box, frames=1, **options):
        for _ in range(frames):
            self.show(*box, **options)
            self.tick()
        return self.decision

    def see_person(self, place):
        """Show a person whose middle is at a place in the world, to a level camera."""
        ahead, left, up = (place - self.position) @ self.level_pose().rotation
        center = self.IMAGE / 2 - self.FOCAL * np.array([left, up]) / ahead
        return self.see(self.FOCAL * np.array([0.6, 1.7]) / ahead, center)

    def locate(self, place, velocity=(0, 0, 0), optical=False, speed_variance=0.1, age=DELAY):
        mean = np.append(place - self.DELAY * np.array(velocity), velocity)
        state = State(mean, np.diag(3 * [0.01] + 3 * [speed_variance]))
        self.follower.position = Position(state, 'map', optical, self.stamp(age), self.clock.now())

    def follow(self, *position, frames=1, **options):
        for _ in range(frames):
            self.locate(*position, **options)
            self.see()
        return self.decision

    def distance_to(self, place):
        return math.dist(place[:2], self.position[:2])


@pytest.fixture(scope='session')
def make_robot():
    return Robot
