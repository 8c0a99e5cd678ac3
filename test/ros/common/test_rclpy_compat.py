from rclpy.qos import QoSProfile
from std_msgs.msg import String

from elm_sparse_tracker.ros.common import rclpy_compat


def test_a_subscription_passes_over_an_empty_first_sample_and_then_takes_messages(rig):
    heard = []
    subscription = rclpy_compat.subscribe(
        rig.node, String, 'words', lambda it, _: heard.append(it.data), QoSProfile(depth=5)
    )
    # No publisher can send the empty sample, so it is handed over as the executor would.
    subscription.callback(*[b'', {}][: subscription.callback.__code__.co_argcount])
    assert (heard, subscription.raw) == ([], True)
    publisher = rig.publisher(String, 'words')
    for word in ('first', 'second'):
        rig.repeat(lambda it=word: publisher.publish(String(data=it)), lambda it=word: it in heard)
        assert not subscription.raw
