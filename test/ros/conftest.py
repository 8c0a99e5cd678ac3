"""A rig that runs the real nodes in processes of their own and talks to them over DDS."""

import itertools
import multiprocessing
import os
import random
import re
import runpy
import subprocess
import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import Scene

os.environ['ROS_PYTHON_CHECK_FIELDS'] = '1'

# In CI, the imports below fail the run instead.
if not os.environ.get('ELM_TRACKER_STRICT') and not (
    find_spec('rclpy') and find_spec('vision_msgs')
):
    collect_ignore_glob = ['*']
else:
    import rclpy
    from diagnostic_msgs.msg import DiagnosticArray
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState, GetState
    from rcl_interfaces.srv import GetParameters, ListParameters, SetParametersAtomically
    from rclpy.parameter import Parameter
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from rclpy.signals import SignalHandlerOptions
    from sensor_msgs.msg import Image, RegionOfInterest
    from std_msgs.msg import Header, String
    from vision_msgs.msg import Detection2D, Detection2DArray

    from elm_sparse_tracker.ros.common import dds
    from elm_sparse_tracker.ros.common.images import to_message
    from elm_sparse_tracker.ros.common.messages import to_detection, to_estimate, to_stamp
    from elm_sparse_tracker.ros.common.runner import NodeRunner
    from elm_sparse_tracker.ros.common.signals import END_WITH_PARENT
    from elm_sparse_tracker.ros.tools import processes

PATIENCE = 60.0
_numbers = itertools.count()

# Importing takes most of a node's start, so nodes are forked from a process that has done it.
_forks = multiprocessing.get_context('forkserver')
_nodes = ('tracker.node', 'follower_node', 'localizer.node', 'console_node', 'mavlink_node')
_nodes += ('tools.player.node', 'tools.demo')
_forks.set_forkserver_preload(
    [*(f'elm_sparse_tracker.ros.{name}' for name in _nodes), 'cv_bridge', 'pymavlink.mavutil']
)


class Fork:
    """A forked node, with as much of Popen's interface as the tests use."""

    def __init__(self, executable, arguments, folder, log):
        given = {'executable': executable, 'arguments': arguments, 'folder': folder, 'log': log}
        script = str(Path(__file__).with_name('forked_node.py'))
        given['environment'] = os.environ | {END_WITH_PARENT: str(os.getpid())}
        self._process = _forks.Process(target=runpy.run_path, args=(script, {'given': given}))
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.join(20)
        self._process.kill()

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)


class Rig:
    """A node in the test's process, in a fresh namespace, that starts and probes other nodes."""

    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        self.namespace = f'/test_{os.getpid()}_{next(_numbers)}'
        self.runner = NodeRunner()
        stack.callback(self.runner.close)
        self.node = self.runner.add(rclpy.create_node('probe', namespace=self.namespace))
        self._clients = {}

    def start(self, executable, parameters=None, arguments=(), namespace='', forked=True):
        """Start a node. Its process gains `log()`, which returns all that it has printed."""
        path = self._folder / f'{executable}_{next(_numbers)}.log'
        arguments = [
            *('-r', f'__ns:={self.namespace}{namespace}'),
            *processes.parameter_arguments(parameters or {}),
            *arguments,
        ]
        with path.open('w') as log:
            options = {'stdout': log, 'stderr': subprocess.STDOUT, 'cwd': self._folder}
            process = self._stack.enter_context(
                Fork(executable, arguments, self._folder, path)
                if forked
                else processes.started(executable, {}, arguments, **options)
            )
        process.log = path.read_text
        self._stack.callback(lambda: print(f'--- {executable}\n{process.log()}'))
        return process

    def tracker(self, parameters=None, arguments=(), namespace='', camera=10):
        """Start a tracker node; `camera` is the QoS of the publisher of `image`, or None."""
        return TrackerProbe(self, parameters or {}, arguments, namespace, camera)

    def wait(self, condition):
        assert self.runner.wait(condition, PATIENCE), 'waited in vain'
        return condition()

    def pause(self, seconds):
        self.runner.wait(seconds=seconds)

    def repeat(self, action, until, period=0.05):
        """Do something again and again until a condition holds."""
        deadline = time.monotonic() + PATIENCE
        while not until():
            assert time.monotonic() < deadline, 'repeated in vain'
            action()
            self.runner.wait(until, period)

    def listen(self, kind, topic, qos=1000):
        received = []
        self.node.create_subscription(kind, topic, lambda message: received.append(message), qos)
        return received

    def publisher(self, kind, topic, qos=10):
        """Return a publisher once someone subscribes to it."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(publisher.get_subscription_count)
        return publisher

    def call(self, kind, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
            self._wait_until_known(name.rpartition('/')[0])
        self.wait(self._clients[name].service_is_ready)
        future = self._clients[name].call_async(kind.Request(**fields))
        self.wait(future.done)
        return future.result()

    def _wait_until_known(self, node):
        """Fast DDS drops a response to a client that the server has not discovered yet.

        Clients are discovered in order, so an answer to a newer one vouches for the rest.
        """
        client, futures = self.node.create_client(ListParameters, f'{node}/list_parameters'), []
        self.wait(client.service_is_ready)
        self.repeat(
            lambda: futures.append(client.call_async(ListParameters.Request(prefixes=['none']))),
            lambda: any(future.done() for future in futures),
            period=1.0,
        )

    def set_parameters(self, node, values):
        messages = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        name = f'{node}/set_parameters_atomically'
        return self.call(SetParametersAtomically, name, parameters=messages).result


class TrackerProbe:
    """A tracker node's process, and everything that it has published."""

    def __init__(self, rig, parameters, arguments, namespace, camera):
        self._rig, self._prefix = rig, rig.namespace + namespace
        self.name = f'{self._prefix}/tracker'
        self.camera = camera and rig.node.create_publisher(Image, 'image', camera)
        self._rois = rig.node.create_publisher(RegionOfInterest, f'{self._prefix}/initial_roi', 10)
        self._marks = rig.node.create_publisher(
            Detection2D, f'{self._prefix}/initial_detection', 10
        )
        self.detection = rig.listen(Detection2D, f'{self._prefix}/detection')
        self.detections = rig.listen(Detection2DArray, f'{self._prefix}/detections')
        self._reports = rig.listen(DiagnosticArray, '/diagnostics')
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._selections = rig.listen(String, f'{self.name}/selected', latched)
        # Made last: once the node is heard on this one, it knows of the others too.
        self._states = rig.listen(String, f'{self.name}/state', latched)
        # On a busy machine, the test itself may pause for longer than the default timeout.
        parameters = {'autostart': True, 'image_timeout': 600, 'frozen_timeout': 0, **parameters}
        parameters = {name: value for name, value in parameters.items() if value is not None}
        self.process = rig.start('tracker_node', parameters, arguments, namespace)
        self.log = self.process.log
        if parameters.get('autostart'):
            self.wait_until_connected()

    @property
    def states(self):
        return [message.data for message in self._states]

    @property
    def selections(self):
        return [message.data for message in self._selections]

    def wait_until_connected(self):
        inputs = [self._rois, self._marks, *([self.camera] if self.camera else [])]
        self._rig.wait(lambda: self._states and all(it.get_subscription_count() for it in inputs))
        outputs = [it for it in self._rig.node.subscriptions if '/detection' in it.topic_name]
        outputs = [it for it in outputs if it.topic_name.rpartition('/')[0] == self._prefix]
        self._rig.wait(
            lambda: all(self._rig.node.count_publishers(it.topic_name) for it in outputs)
        )

    def wait_for_state(self, state):
        self._rig.wait(lambda: self.states[-1:] == [state])

    def wait_for_log(self, pattern):
        return self._rig.wait(lambda: re.search(pattern, self.log()))

    def message(self, frame, stamp_ns=None):
        stamp = to_stamp(frame.stamp_ns if stamp_ns is None else stamp_ns)
        return to_message(frame.image, Header(stamp=stamp, frame_id='optical'))

    def send(self, message, publisher=None):
        """Publish a message and return the one detection of the answer to it, or None."""
        return self._answer_to(lambda: (publisher or self.camera).publish(message))

    def show(self, frame, stamp_ns=None):
        return self.send(self.message(frame, stamp_ns))

    def request_roi(self, box):
        x, y, width, height = (round(value) for value in box)
        self._rois.publish(RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height))

    def request_detection(self, box, stamp_ns=0, target_id='', class_id=''):
        header = Header(stamp=to_stamp(stamp_ns))
        self._marks.publish(to_detection(Estimate.from_box(box), header, target_id, class_id))

    def pick(self, box):
        """Mark a box in the newest frame and return the detection that answers it."""
        return self._answer_to(lambda: self.request_roi(box))

    def pick_detection(self, *arguments, **options):
        return self._answer_to(lambda: self.request_detection(*arguments, **options))

    def begin(self, clip):
        """Start on the clip's target in its first frame."""
        self.show(clip.frames[0])
        return self.pick(clip.truths[0].box)

    def report(self, condition=lambda report: True):
        """Wait for a new report that meets a condition, and return its values and its message."""
        self._reports.clear()

        def matching():
            reports = [
                {'message': status.message, 'level': status.level}
                | {pair.key: pair.value for pair in status.values}
                for array in self._reports
                for status in array.status
                if status.name.startswith(self.name[1:])
            ]
            return next(filter(condition, reports), None)

        return self._rig.wait(matching)

    def transition(self, label='', number=0):
        transition = Transition(id=number, label=label)
        return self._rig.call(
            ChangeState, f'{self.name}/change_state', transition=transition
        ).success

    def lifecycle_state(self):
        return self._rig.call(GetState, f'{self.name}/get_state').current_state.label

    def set(self, values):
        return self._rig.set_parameters(self.name, values)

    def get(self, name):
        value = self._rig.call(GetParameters, f'{self.name}/get_parameters', names=[name]).values[0]
        fields = (
            None,
            value.bool_value,
            value.integer_value,
            value.double_value,
            value.string_value,
        )
        return fields[value.type]

    def _answer_to(self, action):
        count = len(self.detections)
        action()
        self._rig.wait(lambda: len(self.detections) > count)
        return next(iter(self.detections[count].detections), None)


class Clip:
    """The first second and a half of the demo's flight."""

    def __init__(self):
        self.scene = Scene()
        self.frames = list(flight.frames(self.scene, 45))
        self.truths = [flight.truth_at(self.scene, frame.index) for frame in self.frames]

    def holds(self, detection, index, scale=1.0):
        """Whether a detection lies on the target in a frame, within a sixth of its length."""
        x, y = to_estimate(detection).center
        true_x, true_y = self.truths[index].center
        return abs(complex(x / scale - true_x, y / scale - true_y)) < self.truths[index].size[0] / 6


@pytest.fixture(scope='session')
def ros():
    # Each worker of pytest-xdist has a domain of its own, below those that the demo picks from.
    worker = int(os.environ.get('PYTEST_XDIST_WORKER', 'gw0')[2:])
    domain = random.SystemRandom().randrange(1 + worker % 4, 49, 4)
    os.environ.update(dds.private_environment(), ROS_DOMAIN_ID=str(domain))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def rig(ros, tmp_path):
    with ExitStack() as stack:
        yield Rig(stack, tmp_path)
    for log in tmp_path.glob('*.log'):
        assert 'Traceback' not in log.read_text()


@pytest.fixture(scope='session')
def clip():
    return Clip()
