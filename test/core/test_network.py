"""The network's stage, on a tiny network of the same shape that looks for one colour."""

import math
import shlex

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.builder import check_ready
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.measurements.network import NetworkMeasurer, NetworkSettings
from elm_sparse_tracker.core.networks import nanotrack, weights
from elm_sparse_tracker.core.stages import Status
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec

BOX = (168, 208, 64, 64)


def scene(world, center, look=0):
    """A patterned square with a trace of red, too faint for the ELM, on a ground without any."""
    image = world.scene() * np.uint8([1, 1, 0])
    if center:
        x, y = np.subtract(center, 32)
        image[y : y + 64, x : x + 64] = (world.texture(look, 64, 64, 16) // 2 + 40) * (1, 1, 0) + (
            0,
            0,
            4,
        )
    return image


def hybrid(folder, **changes):
    values = {f'network.{name}': value for name, value in changes.items()}
    return TrackerConfig.preset('hybrid').with_values({'network.weights': str(folder), **values})


def started(world, config, box=BOX):
    tracker = Tracker(config)
    tracker.init(scene(world, (200, 240)), box)
    return tracker


def test_an_anchors_box_is_in_the_frames_pixels(world, tiny_weights):
    network, frame = nanotrack.load_network(str(tiny_weights)), scene(world, (232, 224))
    arguments = PreparedFrame(frame), (200, 240), (63.5, 63.5)  # One pixel to one of the network's.
    template = network.template(*arguments)
    anchors = network.detect(template, *arguments)
    assert template.shape == (1, 96, 8, 8)
    box = np.average(anchors.boxes, axis=0, weights=anchors.logits > 0)
    assert box == pytest.approx((232, 224, 64, 64), abs=2)
    assert anchors.places[anchors.logits.argmax()] == pytest.approx((232, 224))


def test_beyond_the_frame_a_crop_has_its_mean_colour():
    image = np.zeros((100, 100, 3), np.uint8)
    image[:, 50:] = (200, 100, 50)
    crop = nanotrack._crop(PreparedFrame(image), (0, 50), 100, 10)[0]
    assert np.abs(crop[:, :, :5].T - (100, 50, 25)).max() < 3
    assert not crop[:, :, 5:].any()


def test_the_network_gives_the_box_its_shape(world, tiny_weights):
    # The square's pattern changes all at once, which would otherwise count as an occlusion.
    config = hybrid(tiny_weights, calibration=0).with_values({'presence.replaced_above': 3.0})
    tracker = started(world, config, box=(176, 198, 48, 84))
    views = [scene(world, (200, 240), look=step // 3) for step in range(45)]
    width, height = list(map(tracker.update, views))[-1].size
    assert 0.8 < width / height < 1.2


@pytest.mark.parametrize('odds', [1 / 9, 1, 99])
def test_the_networks_box_counts_by_its_probability(world, tiny_weights, odds):
    frame, pose = PreparedFrame(scene(world, (200, 240))), geometry.upright(BOX)
    network = NetworkMeasurer(NetworkSettings(str(tiny_weights), gain=1), frame, pose)
    run = network.run(frame, pose, started(world, hybrid(tiny_weights)).stages[1].state, False)
    anchors = run.anchors._replace(logits=np.full_like(run.anchors.logits, math.log(odds)))
    gains = network.measure(run._replace(anchors=anchors), pose).gains
    assert gains[geometry.CENTER] == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize(('status', 'share'), [(Status.TRUSTED, 0.25), (Status.VISIBLE, 0)])
def test_the_template_takes_in_only_a_share_of_trusted_views(world, tiny_weights, status, share):
    pose, folder = geometry.upright(BOX), str(tiny_weights)
    marked, later = (PreparedFrame(scene(world, it)) for it in [(216, 240), (200, 224)])
    settings = NetworkSettings(folder, mirror_share=0.5, recent_share=0.25, classifier_interval=1)
    network = NetworkMeasurer(settings, marked, pose)
    state = started(world, hybrid(tiny_weights)).stages.pipeline.state._replace(status=status)
    for _ in range(60):
        run = network.run(later, pose, state, wide=False)
        network.learn_from(later, run, network.measure(run, pose), state)
    mirrored = PreparedFrame(cv2.flip(marked.pixels, 1))
    plain, mirror, view = (
        nanotrack.load_network(folder).template(frame, (x, 240), (64, 64))
        for frame, x in [(marked, 200), (mirrored, 440), (later, 200)]
    )
    expected = (1 - share) * (plain + mirror) / 2 + share * view
    assert np.abs(network._template - expected).max() < np.abs(view - plain).max() / 20


def test_a_target_that_goes_is_lost_and_found_again(world, tiny_weights):
    tracker = started(world, hybrid(tiny_weights))
    for _ in range(10):
        tracker.update(scene(world, (200, 240)))
    assert [tracker.update(scene(world, None)) for _ in range(10)][-1].lost
    back = [tracker.update(scene(world, (500, 100))) for _ in range(20)][-1]
    assert back.measured and math.dist(back.center, (500, 100)) < 12


def test_the_narrow_region_is_the_middle_of_the_wide_one(world, tiny_weights):
    network = nanotrack.load_network(str(tiny_weights))
    arguments = PreparedFrame(scene(world, (216, 224))), (200, 240), (63.5, 63.5)
    template = network.template(*arguments)
    narrow, wide = (
        network.detect(template, *arguments, it) for it in (nanotrack.NARROW, nanotrack.WIDE)
    )
    assert len(narrow.logits) < len(wide.logits) / 2
    assert narrow.boxes[narrow.logits.argmax()] == pytest.approx(wide.boxes[wide.logits.argmax()])


def test_the_network_alone_is_a_peer(world, tiny_weights):
    peer = TrackerSpec.named('nano3', weights=tiny_weights).create(seed=0)
    peer.init(scene(world, (200, 240)), BOX)
    estimate = [peer.update(scene(world, (200 + 16 * step, 240))) for step in range(8)][-1]
    assert math.dist(estimate.center, (312, 240)) <= 16  # An anchor's pitch.
    assert not peer.update(scene(world, None)).lost


@pytest.mark.parametrize(
    ('damage', 'cause'),
    [
        (lambda head: head.unlink(), 'cannot be read'),
        (lambda head: head.write_bytes(head.read_bytes()[:200]), 'damaged'),
        (lambda head: head.write_bytes(b''), 'damaged'),
        (lambda head: head.write_bytes(bytes(weights.FILES[1].size)), 'unset network.verify'),
        (
            lambda head: head.write_bytes(head.with_name(weights.FILES[0].name).read_bytes()),
            'shape',
        ),
    ],
)
def test_bad_weights_are_refused_with_the_command_that_mends_them(tiny_weights, damage, cause):
    damage(tiny_weights / weights.FILES[1].name)
    with pytest.raises(ValueError, match=cause) as refusal:
        check_ready(hybrid(tiny_weights))
    assert f'elm-tracker weights --output {shlex.quote(str(tiny_weights))}' in str(refusal.value)


def test_without_a_folder_the_weights_come_from_the_cache(tiny_weights, tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    with pytest.raises(ValueError, match=r'Run: elm-tracker weights$'):
        check_ready(TrackerConfig.preset('hybrid'))
    tiny_weights.rename(weights.default_folder())
    check_ready(TrackerConfig.preset('hybrid'))


@pytest.mark.parametrize('size', [(1, 1), (3, 200), (64, 48)])
def test_any_frame_gives_a_sound_estimate(world, tiny_weights, size):
    tracker = started(world, hybrid(tiny_weights))
    for image in [cv2.resize(scene(world, (200, 240)), size)] * 3 + [np.zeros(size, np.uint16)] * 3:
        estimate = tracker.update(image)
        assert np.isfinite(estimate.box).all() and 0 <= estimate.score <= 1
