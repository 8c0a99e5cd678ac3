"""Bags of every kind, written with rosbags itself."""

import cv2
import numpy as np
import pytest
import yaml

START_NS = 1_700_000_000_123_456_789
STEP_NS = 40_000_000


class Bags:
    """Builds messages, and writes lists of (topic, time, message) as bags."""

    def __init__(self, folder):
        from rosbags.typesys import Stores, get_typestore

        from elm_sparse_tracker.io.bags.messages import ros2_types

        self.folder = folder
        self.ros1, self.ros2 = get_typestore(Stores.ROS1_NOETIC), ros2_types()

    def time(self, index):
        return START_NS + index * STEP_NS

    def header(self, stamp_ns, ros1=False):
        types = (self.ros1 if ros1 else self.ros2).types
        stamp = types['builtin_interfaces/msg/Time'](*divmod(stamp_ns, 10**9))
        return types['std_msgs/msg/Header'](*[0] * ros1, stamp, 'lens')

    def images(self, images, topic='/camera', ros1=False, png=False):
        types = (self.ros1 if ros1 else self.ros2).types
        entries = []
        for index, image in enumerate(images):
            header, (height, width, _) = self.header(self.time(index), ros1), image.shape
            if png:
                data = cv2.imencode('.png', image)[1].ravel()
                message = types['sensor_msgs/msg/CompressedImage'](header, 'jpeg', data)
            else:
                fields = (height, width, 'rgb8', 0, width * 3, image[..., ::-1].ravel())
                message = types['sensor_msgs/msg/Image'](header, *fields)
            entries.append((topic, self.time(index), message))
        return entries

    def roi(self, x, y, width, height):
        return self.ros2.types['sensor_msgs/msg/RegionOfInterest'](x, y, height, width, False)

    def detection(self, stamp_ns, x, y, width, height):
        def new(name, *fields):
            return self.ros2.types[f'vision_msgs/msg/{name}'](*fields)

        center = new('Pose2D', new('Point2D', x + width / 2, y + height / 2), 0.0)
        bbox = new('BoundingBox2D', center, width, height)
        return new('Detection2D', self.header(stamp_ns), [], bbox, '')

    def write(self, entries, storage='sqlite3', compression=None, name='bag'):
        from rosbags import rosbag1, rosbag2

        if storage == 'ros1':
            path, store = self.folder / f'{name}.bag', self.ros1
            writer, serialize = rosbag1.Writer(path), store.serialize_ros1
            writer.chunk_threshold = 40_000
            if compression:
                writer.set_compression(writer.CompressionFormat[compression.upper()])
        else:
            path, store = self.folder / name, self.ros2
            plugin = rosbag2.StoragePlugin[storage.upper()]
            writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
            serialize = store.serialize_cdr
            if compression:
                mode = rosbag2.CompressionMode[compression.upper()]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for topic, time_ns, message in sorted(entries, key=lambda entry: entry[1]):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=store)
                writer.write(connections[topic], time_ns, serialize(message, kind))
        return path

    def split(self, entries, storage):
        """Write one file a message, so that part 10 exists and sorts wrongly by letter."""
        whole, names = self.folder / 'split', []
        whole.mkdir()
        for number, entry in enumerate(entries):
            part = self.write([entry], storage, name=f'flight_{number}')
            file = part if part.is_file() else next(part.glob('flight*'))
            names.append(file.rename(whole / file.name).name)
        if storage != 'ros1':
            metadata = {'rosbag2_bagfile_information': {'relative_file_paths': names}}
            (whole / 'metadata.yaml').write_text(yaml.safe_dump(metadata))
        return whole


@pytest.fixture
def bags(tmp_path, unavailable):
    try:
        return Bags(tmp_path)
    except ImportError:
        unavailable('needs rosbags')


@pytest.fixture(scope='session')
def images():
    """Twelve frames of a texture that slides, too noisy to compress much."""
    random = np.random.default_rng(0)
    texture = cv2.resize(random.integers(0, 240, (30, 40, 3), np.uint8), (200, 150))
    noise = random.integers(0, 16, (12, 120, 160, 3), np.uint8)
    return [texture[i : i + 120, 2 * i : 2 * i + 160] + noise[i] for i in range(12)]
