"""The network's stage, on a tiny network of the same shape that looks for one colour."""

import dataclasses
import math
import shlex

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.builder import check_ready
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.networks import nanotrack, weights
from elm_sparse_tracker.core.networks.correction import Correction
from elm_sparse_tracker.core.networks.finder import Finder, Match
from elm_sparse_tracker.core.networks.probe import SizeProbe
from elm_sparse_tracker.core.networks.settings import NetworkSettings
from elm_sparse_tracker.core.stages import Choice, Evidence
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
    box = np.average(anchors.boxes, axis=0, weights=anchors.scores)
    assert box == pytest.approx((232, 224, 64, 64), abs=2)
    assert anchors.places[anchors.logits.argmax()] == pytest.approx((232, 224))


def test_beyond_the_frame_a_crop_has_its_mean_colour():
    image = np.zeros((100, 100, 3), np.uint8)
    image[:, 50:] = (200, 100, 50)
    crop = nanotrack._crop(PreparedFrame(image), (0, 50), 100, 10)[0]
    assert np.abs(crop[:, :, :5].T - (100, 50, 25)).max() < 3
    assert not crop[:, :, 5:].any()


def test_the_network_often_carries_a_target_whose_look_changes_in_every_frame(world, tiny_weights):
    def arrivals(config):
        count = 0
        for seed in range(10):
            tracker = started(world, dataclasses.replace(config, seed=seed))
            for step in range(1, 16):
                estimate = tracker.update(scene(world, (200 + 8 * step, 240), look=step))
            count += estimate.measured and math.dist(estimate.center, (320, 240)) < 20
        return count

    assert arrivals(hybrid(tiny_weights)) >= arrivals(TrackerConfig()) + 4


def test_the_network_gives_the_box_its_shape(world, tiny_weights):
    tracker = started(world, hybrid(tiny_weights, calibration=0), box=(176, 198, 48, 84))
    views = [scene(world, (200, 240), look=step // 3) for step in range(45)]
    width, height = list(map(tracker.update, views))[-1].size
    assert 0.8 < width / height < 1.2


def test_a_target_that_goes_is_lost_and_found_again(world, tiny_weights):
    tracker = started(world, hybrid(tiny_weights))
    for _ in range(10):
        tracker.update(scene(world, (200, 240)))
    assert [tracker.update(scene(world, None)) for _ in range(10)][-1].lost
    back = [tracker.update(scene(world, (500, 100))) for _ in range(20)][-1]
    assert back.measured and math.dist(back.center, (500, 100)) < 12


def test_the_network_stays_with_its_find_until_it_is_confirmed(world, tiny_weights):
    tracker = started(world, hybrid(tiny_weights))
    assert [tracker.update(scene(world, None)) for _ in range(6)][-1].lost
    guide, agreements = tracker.stages.chooser, []
    while tracker.update(scene(world, (500, 100))).lost and len(agreements) < 40:
        agreements.append(guide._match.agreement)
    assert len(agreements) < 40 and agreements[-1] > 0.5 and guide._match.agreement > 0.5


@pytest.mark.parametrize('company', [False, True])
def test_a_network_that_fires_on_other_objects_is_heeded_less(world, tiny_weights, company):
    tracker, image = started(world, hybrid(tiny_weights)), scene(world, (200, 240))
    if company:
        image[208:272, 258:322] = scene(world, (290, 240), look=5)[208:272, 258:322]
    for _ in range(30):
        estimate = tracker.update(image)
    assert estimate.measured and math.dist(estimate.center, (200, 240)) < 5
    assert (tracker.stages.chooser._record.selectivity < 0.3) == company


def growth_after_one_run(selectivity=1.0, agreement=1.0, fit=0.2, first=0.0):
    """The growth of the pose and of the reported box, when the network sees a larger object."""
    settings, frame = NetworkSettings(), PreparedFrame(np.zeros((480, 640), np.uint8))
    pose, larger = (geometry.from_box(box, frame) for box in (BOX, (160, 200, 80, 80)))
    correction = Correction(settings, pose, Match(1.0, pose, 0.0))
    choice = Choice(pose, None, 1.0, fit, Evidence(first=first))
    choice = correction.apply(settings, frame, choice, Match(agreement, larger, 0.0), selectivity)
    return (np.array([choice.pose, choice.pose + choice.outline]) - pose)[:, geometry.SCALE]


@pytest.mark.parametrize(
    'reason', [{'selectivity': 0.1}, {'agreement': 0.5}, {'fit': 0.8}, {'first': 0.4}]
)
def test_rivals_doubt_a_good_fit_and_the_marked_look_each_hold_the_size_back(reason):
    freely, held_back = growth_after_one_run(), growth_after_one_run(**reason)
    assert 0 < freely[0] < freely[1] < math.log(80 / 64)
    assert (held_back > 0).all() and (held_back < 0.7 * freely).all()


def test_the_classifier_rejects_an_object_that_the_network_is_sure_of(tiny_weights):
    onnx, path = pytest.importorskip('onnx'), tiny_weights / weights.FILES[0].name
    backbone = onnx.load(path)
    kernels = onnx.numpy_helper.to_array(backbone.graph.initializer[0]).copy()
    kernels[1, 0] = kernels[2, 1] = 1 / (100 * 16 * 16)  # Blue and green, which the head ignores.
    backbone.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(kernels, 'red'))
    onnx.save(backbone, path)

    def view(left, right):
        image = np.zeros((480, 640, 3), np.uint8)
        image[208:272, 168:232], image[208:272, 248:312] = left, right
        return PreparedFrame(image)

    def matches(**changes):
        settings = NetworkSettings(str(tiny_weights), **changes)
        blue, green = (200, 0, 4), (0, 200, 4)
        left, right = (geometry.from_box((x, 208, 64, 64), view(0, 0)) for x in (168, 248))
        finder = Finder(settings, view(blue, green), left)
        finder.run(settings, view(green, blue), left)
        return finder.match(left), finder.match(right)

    assert min(it.agreement for it in matches(classifier_weight=0)) > 0.9
    impostor, target = matches()
    assert impostor.agreement < 0.5 and target.agreement > 0.9
    assert target.other_score > 0.99  # It still counts as a rival.


def test_the_network_runs_sooner_while_the_filter_wavers(world, tiny_weights):
    def runs(share, **changes):
        tracker, count = started(world, hybrid(tiny_weights, doubt_below=0, **changes)), 0
        for step in range(20):
            views = scene(world, (200, 240)), scene(world, (200, 240), look=1 + step)
            tracker.update(cv2.addWeighted(views[0], 1 - share, views[1], share, 0))
            count += not tracker.stages.chooser._age
        return count

    assert runs(0) == 4
    assert runs(0, interval=1) == 20
    assert runs(0.4, haste=1000) > runs(0.4, haste=0)


def test_the_classifier_learns_only_what_may_be_learned(world, tiny_weights):
    tracker = started(world, hybrid(tiny_weights, interval=1))
    classifier = tracker.stages.chooser._finder._classifier
    for refusal in ('learn', 'accept'):
        tracker.locate(scene(world, (200, 240)))
        tracker.conclude(**{refusal: False})
    for _ in range(5):
        tracker.update(scene(world, None))
    assert classifier._learned == 0
    for _ in range(10):
        tracker.update(scene(world, (200, 240)))
    assert classifier._learned > 0


@pytest.mark.parametrize(
    ('side', 'first', 'interval', 'signs'),
    [
        (72, 0.0, 2, [0, 0, 0, -1, -1]),  # The tiny network's odds rise until the red fills 64.
        (72, 0.3, 2, [0] * 5),
        (72, 0.0, 0, [0] * 5),
        (44, 0.0, 2, [0] * 5),
    ],
)
def test_the_probe_goes_toward_the_size_with_higher_odds(
    world, tiny_weights, side, first, interval, signs
):
    frame = PreparedFrame(scene(world, (200, 240)))
    pose = geometry.from_box((200 - side / 2, 240 - side / 2, side, side), frame)
    finder = Finder(NetworkSettings(str(tiny_weights)), frame, pose)
    probe, choice = SizeProbe(finder), Choice(pose, None, 1.0, 1.0, Evidence(first=first))
    growths = [probe.growth(interval, frame, choice, finder.match(pose)) for _ in signs]
    assert np.sign(growths).tolist() == signs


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
    tracker = started(world, hybrid(tiny_weights, interval=1))
    for image in [cv2.resize(scene(world, (200, 240)), size)] * 3 + [np.zeros(size, np.uint16)] * 3:
        estimate = tracker.update(image)
        assert np.isfinite(estimate.box).all() and 0 <= estimate.score <= 1
