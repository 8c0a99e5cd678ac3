"""A recording's calibration, from a file or from the bag, published with each frame."""

import bisect
import math
import os
import re
from pathlib import Path
from typing import Any

import yaml
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, RegionOfInterest
from std_msgs.msg import Header

from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.clips import Clip
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.tables import read_text
from elm_sparse_tracker.ros.common.topics import COMPRESSED, camera_info_topic
from elm_sparse_tracker.ros.tools.camera_messages import pose_message
from elm_sparse_tracker.spatial.camera_model import ray_through
from elm_sparse_tracker.spatial.poses import Pose

CAMERA_INFO = 'sensor_msgs/msg/CameraInfo'
MAX_BYTES = 2**20

# What other calibration programs call the same things, in lower case and without underscores.
_SYNONYMS = {
    'camera_matrix': 'cameramatrix|intrinsicmatrix|mtx|k',
    'distortion_coefficients': '(dist|distortion)(coeff?s?|coefficients?|vector|matrix)?|d',
    'distortion_model': '(dist|distortion)model',
    'image_width': '(image|img)?width',
    'image_height': '(image|img)?height',
    'rectification_matrix': 'rectificationmatrix',
    'projection_matrix': 'projectionmatrix',
    'position': 'position',
    'orientation': 'orientation',
}
_LENS_WORDS = re.compile(r'dist(?!ance)|coef|radial|tangential|^[kp][1-6]$', re.IGNORECASE)


class Calibration:
    """Publishes `camera_info`, and `camera_pose` if a file gives the pose of a fixed camera."""

    def __init__(self, node: Node, clip: Clip, name: str, world_frame: str) -> None:
        """`name` is a file, a topic of the bag, or empty for the topic beside the images."""
        path, pose = Path(os.path.expanduser(name)), None
        self._changes: list[tuple[int, CameraInfo]] = []
        if path.is_file():
            height, width = clip.first.image.shape[:2]
            info, pose = read_calibration_file(path, (width, height))
            self._changes = [(0, info)]
        elif isinstance(clip.source, BagSource):
            self._changes = read_bag_calibration(clip.source, name)
        elif name:
            raise FileNotFoundError(f'calibration: there is no file {name}')
        self._pose = pose and pose_message(pose, 0, world_frame)
        if self._changes:
            self._infos = node.create_publisher(CameraInfo, camera_info_topic(node), 10)
        if self._pose:
            self._poses = node.create_publisher(PoseStamped, 'camera_pose', 10)

    def publish(self, frame: Frame, header: Header) -> None:
        """Send what held when the frame was recorded, under its stamp."""
        if self._changes:
            later = bisect.bisect(self._changes, frame.time_ns, key=lambda change: change[0])
            info = self._changes[max(0, later - 1)][1]
            info.header = header
            self._infos.publish(info)
        if self._pose:
            self._pose.header.stamp = header.stamp
            self._poses.publish(self._pose)


def read_bag_calibration(source: BagSource, name: str) -> list[tuple[int, CameraInfo]]:
    """Return each change of the calibration with its time; none if the bag has no such topic."""
    beside = source.topic.removesuffix(COMPRESSED).rpartition('/')[0] + '/camera_info'
    try:
        topic = source.bag.find_topic(name or beside, CAMERA_INFO)
    except ValueError as error:
        if name:
            raise ValueError(f'calibration: there is no such file, and {error}') from None
        if others := ', '.join(source.bag.topics_of(CAMERA_INFO)):
            source.warn(f'the bag has no {beside}; to play one of {others}, name it in calibration')
        return []
    changes: list[tuple[int, CameraInfo]] = []
    for message in source.bag.messages(topic):
        try:
            info = _from_bag(message.deserialize())
        except ValueError as error:
            source.warn(str(error))
            continue
        if not changes or info != changes[-1][1]:
            changes.append((message.time_ns, info))
    return changes


def read_calibration_file(path: Path, size: tuple[int, int]) -> tuple[CameraInfo, Pose | None]:
    """Read the YAML of ROS's camera_calibration, for images of that width and height.

    OpenCV's names are read too. `position` and `orientation` give the optical frame's pose.
    """
    try:
        # Every value comes as text: PyYAML's own numbers would not include 1e-05.
        text = read_text(path, MAX_BYTES).removeprefix('%YAML:1.0')  # OpenCV's first line
        fields = _known_fields(yaml.load(text, yaml.BaseLoader))
        if 'camera_matrix' not in fields:
            raise ValueError('there is no camera_matrix; is it a calibration file?')
        k = _numbers(fields, 'camera_matrix', 9)
        [width] = _numbers(fields, 'image_width', 1, size[0])
        [height] = _numbers(fields, 'image_height', 1, size[1])
        if (width, height) != size:
            raise ValueError(
                f'it is for {width:g}x{height:g} images, but they are {size[0]}x{size[1]}'
            )
        info = CameraInfo(
            width=size[0],
            height=size[1],
            distortion_model=str(fields.get('distortion_model', 'plumb_bob')),
            d=_numbers(fields, 'distortion_coefficients', None, []),
            k=k,
            r=_numbers(fields, 'rectification_matrix', 9, [1, 0, 0, 0, 1, 0, 0, 0, 1]),
            p=_numbers(fields, 'projection_matrix', 12, [*k[:3], 0, *k[3:6], 0, *k[6:], 0]),
        )
        ray_through((size[0] / 2, size[1] / 2), size, info, rectified=False)
        return info, _pose(fields) if {'position', 'orientation'} & fields.keys() else None
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f'{path}: not valid YAML: {error}') from None
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None


def _known_fields(document: Any) -> dict[str, Any]:
    """Return the fields under ROS's names. Raise ValueError if distortion would be overlooked."""
    fields, unknown = dict[str, Any](), dict[str, Any]()
    for key, value in document.items() if isinstance(document, dict) else ():
        word = re.sub(r'[\W_]', '', key.lower())
        name = next((name for name, it in _SYNONYMS.items() if re.fullmatch(it, word)), None)
        if name in fields:
            raise ValueError(f'{key} gives {name} a second time')
        (fields if name else unknown)[name or key] = value
    if unknown.get('fisheye_model') in ('1', 'true'):  # from OpenCV's calibration sample
        fields.setdefault('distortion_model', 'equidistant')
    if 'camera_matrix' in fields and 'distortion_coefficients' not in fields:
        for key, value in unknown.items():
            names = [key, *value] if isinstance(value, dict) else [key]
            if any(map(_LENS_WORDS.search, names)) or len(_flat(value)) in (4, 5, 8):
                raise ValueError(
                    f'{key[:40]} may be the distortion; give that as distortion_coefficients: '
                    '[k1, k2, p1, p2, k3], or as [] if there is none'
                )
    return fields


def _flat(value: Any) -> list:
    """Return the entries of a matrix, which is a list, a list of rows, or a mapping with `data`."""
    value = value.get('data') if isinstance(value, dict) else value
    rows = value[:20] if isinstance(value, list) else [value]
    return [entry for row in rows for entry in (row[:20] if isinstance(row, list) else [row])]


def _numbers(fields: dict, name: str, count: int | None, default: Any = None) -> list[float]:
    try:
        numbers = [float(number) for number in _flat(fields.get(name, default))]
        if count in (None, len(numbers)) and all(map(math.isfinite, numbers)):
            return numbers
    except (TypeError, ValueError):
        pass
    wanted = 'a number' if count == 1 else f'a list of {count or "finite"} numbers'
    raise ValueError(f'{name} must be {wanted}')


def _pose(fields: dict) -> Pose:
    return Pose.from_quaternion(_numbers(fields, 'position', 3), _numbers(fields, 'orientation', 4))


def _from_bag(stored: Any) -> CameraInfo:
    fields = {name.lower(): value for name, value in vars(stored).items()}  # ROS 1 has D, K, R, P.
    plain = ('width', 'height', 'distortion_model', 'binning_x', 'binning_y')
    region = ('x_offset', 'y_offset', 'width', 'height', 'do_rectify')
    return CameraInfo(
        **{name: fields[name] for name in plain},
        **{name: fields[name].tolist() for name in 'dkrp'},
        roi=RegionOfInterest(**{name: getattr(stored.roi, name) for name in region}),
    )
