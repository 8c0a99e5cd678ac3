import numpy as np
from sensor_msgs.msg import Image

from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.tracked_camera import TrackedCamera
from elm_sparse_tracker.ros.tools.camera_messages import header


def test_it_goes_over_to_the_camera_of_a_killed_trackers_successor(rig):
    node, shown = rig.runner.add(BaseNode('viewer', namespace=rig.namespace)), []
    camera = TrackedCamera(node)
    rig.start('tracker_node', {'autostart': True}, ['-r', 'image:=left'])
    rig.wait(lambda: camera.topic.endswith('/left'))
    # Two that run look the same in the graph as a killed one and its successor.
    rig.start('tracker_node', {'autostart': True}, ['-r', 'image:=right'])
    rig.wait(lambda: camera.topic.endswith('/right'))

    late = TrackedCamera(node, shown.append)  # It cannot know which of the two came last.
    image = to_message(np.zeros((48, 64), np.uint8), header(1))
    publisher = rig.publisher(Image, late.topic)
    for _ in range(10):
        publisher.publish(image)
        rig.pause(0.05)
    assert not shown
