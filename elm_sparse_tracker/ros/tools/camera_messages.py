"""The messages of a drawn camera."""

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Quaternion
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from elm_sparse_tracker.demo.scene import camera_matrix
from elm_sparse_tracker.ros.common.messages import to_stamp, to_xyz
from elm_sparse_tracker.spatial.poses import Pose


def header(stamp_ns: int, frame: str = 'optical') -> Header:
    """Return the header of an image, or of a message in another frame."""
    return Header(stamp=to_stamp(stamp_ns), frame_id=frame)


def calibration(width: int, height: int) -> CameraInfo:
    """Return the calibration for images of that size."""
    matrix = camera_matrix(width, height)
    projection = matrix @ np.eye(3, 4)
    return CameraInfo(width=width, height=height, k=matrix.ravel(), p=projection.ravel())


def pose_message(pose: Pose, stamp_ns: int, world: str = 'map') -> PoseStamped:
    """Describe the optical frame's pose in the world."""
    message = PoseStamped(header=header(stamp_ns, world))
    message.pose.position = to_xyz(Point, pose.position)
    message.pose.orientation = to_xyz(Quaternion, Rotation.from_matrix(pose.rotation).as_quat())
    return message


def depth_message(metres: np.ndarray, stamp_ns: int, encoding: str = '16UC1') -> Image:
    """Describe (H, W) depths in which 0 is a hole, in 16UC1 or 32FC1."""
    if encoding == '16UC1':
        pixels = np.where(metres < 65, metres * 1000 + 0.5, 0).astype('<u2')
    else:
        pixels = np.where(metres > 0, metres, np.nan).astype('<f4')
    height, width = pixels.shape
    image = Image(header=header(stamp_ns), width=width, height=height, encoding=encoding)
    image.step = pixels.strides[0]
    image.data.frombytes(pixels.tobytes())
    return image
