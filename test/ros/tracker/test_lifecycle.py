from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger


def test_every_transition_works_repeatedly(rig, clip):
    tracker = rig.tracker({'autostart': None})
    assert tracker.lifecycle_state() == 'unconfigured'
    ids = []
    for _ in range(2):
        assert tracker.transition('configure')
        for _ in range(2):
            before = len(tracker.states)
            assert tracker.transition('activate')
            rig.wait(lambda before=before: len(tracker.states) > before)
            tracker.wait_until_connected()
            assert tracker.show(clip.frames[0]) is None
            ids.append(tracker.pick(clip.truths[0].box).id)
            assert clip.holds(tracker.show(clip.frames[1]), 1)
            assert tracker.transition('deactivate')
            tracker.wait_for_state('idle')
            rig.wait(lambda: not tracker.detections[-1].detections)
        assert tracker.transition('cleanup')
        rig.wait(lambda: not rig.node.count_publishers('detections'))
        rig.wait(lambda: not tracker.camera.get_subscription_count())
    assert ids == ['1', '2', '3', '4']
    assert tracker.transition('shutdown')
    assert tracker.lifecycle_state() == 'finalized'


def test_nothing_is_published_unless_active(rig, clip):
    debug_images = rig.listen(Image, 'tracker/debug_image')
    reports = rig.listen(DiagnosticArray, '/diagnostics')
    tracker = rig.tracker({'autostart': None, 'image_timeout': 0.1})
    assert tracker.transition('configure')
    rig.wait(tracker.camera.get_subscription_count)
    rig.repeat(
        lambda: tracker.request_roi(clip.truths[0].box), lambda: 'not active' in tracker.log()
    )
    for frame in clip.frames[:12]:
        tracker.camera.publish(tracker.message(frame))
        rig.pause(0.1)
    assert not (tracker.detection or tracker.detections or tracker.states or debug_images)
    assert not [it for it in reports if rig.namespace[1:] in it.status[0].name]
    assert tracker.transition('shutdown')


def test_impossible_transitions_are_refused(rig, clip):
    tracker = rig.tracker()
    tracker.begin(clip)
    for number in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_CLEANUP, 0, 200):
        assert not tracker.transition(number=number)
    assert not tracker.transition('fly')
    assert tracker.lifecycle_state() == 'active'
    assert clip.holds(tracker.show(clip.frames[1]), 1)

    assert tracker.transition('shutdown')
    assert not tracker.transition(number=Transition.TRANSITION_ACTIVATE)
    assert rig.call(Trigger, 'tracker/reset').success


def test_the_first_box_is_not_applied_to_a_later_image(rig, clip):
    tracker = rig.tracker({'initial_roi': '178,177,64,36'})
    assert tracker.show(clip.frames[0]).id == '1'
    for label in ('deactivate', 'cleanup', 'configure', 'activate'):
        assert tracker.transition(label)
    message = tracker.message(clip.frames[1])
    rig.repeat(
        lambda: tracker.camera.publish(message),
        lambda: tracker.detections[-1].header == message.header,
    )
    assert not tracker.detections[-1].detections


def test_missing_weights_fail_configure_with_the_remedy(rig, tmp_path):
    parameters = {'preset': 'hybrid', 'network.weights': str(tmp_path)}
    tracker = rig.tracker({'autostart': None, **parameters})
    assert not tracker.transition('configure')
    assert tracker.lifecycle_state() == 'unconfigured'
    tracker.wait_for_log('could not configure: .*elm-tracker weights')
    assert (
        rig.start('tracker_node', {'autostart': True, **parameters}, namespace='/b').wait(60) == 2
    )


def test_the_node_does_not_feed_on_its_own_detections(rig):
    process = rig.start('tracker_node', {'autostart': True}, ['-r', 'candidates:=detections'])
    assert process.wait(60) == 2
    assert "candidates is the tracker's own output" in process.log()
