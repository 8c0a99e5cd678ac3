"""A box that is not flagged is on the target, whatever else happens in the picture."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elm_sparse_tracker import Estimate, OpenCVTracker, Tracker, TrackerConfig
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.camera_changes import (
    CameraChanges,
    CameraSettings,
    light_step,
    zoom_step,
)
from elm_sparse_tracker.core.decision.scenery import Scenery
from elm_sparse_tracker.core.frames import PreparedFrame, to_bgr, to_grey
from elm_sparse_tracker.evaluation.metrics import overlap


def on(estimate, center, within=6):
    return estimate.measured and math.dist(estimate.center, center) < within


@pytest.mark.parametrize(('look', 'speed'), [(4, 1), (5, 1), (8, 1), (3, 2), (7, 2), (3, 4)])
def test_an_occluder_is_let_go_before_it_has_carried_the_box_off(world, look, speed):
    tracker, estimates = world.started(), []
    for x in range(110, 330, speed):
        image = world.scene((x, 240), size=(80, 60), target=look, over=world.scene(world.START))
        estimates.append(tracker.update(image))
    assert min(overlap(it.box, world.BOX) for it in estimates if it.measured) > 0.4
    assert any(it.lost for it in estimates)
    assert on(estimates[-1], world.START)


@pytest.mark.parametrize('frames', [0, 1, 3, 6])
@pytest.mark.parametrize('camera', [np.asarray, to_grey])
def test_a_target_that_vanishes_just_after_it_was_marked_is_lost(world, frames, camera):
    ground = to_grey(world.texture(0, 640, 480, 5)) // 6 + 110
    image = camera(world.scene(world.START, over=to_bgr(ground)))
    tracker = Tracker()
    tracker.init(image, world.BOX)
    assert all(on(tracker.update(image), world.START) for _ in range(frames))
    assert all(tracker.update(camera(to_bgr(ground))).lost for _ in range(30))


@pytest.mark.parametrize('look', [10, 13, 14])
@pytest.mark.parametrize('frames', [0, 3])
def test_a_new_target_is_not_replaced_by_ground_of_its_own_grey_texture(world, look, frames):
    ground = to_grey(world.texture(look, 640, 480, 8))
    image = to_grey(world.scene(world.START, over=to_bgr(ground)))
    tracker = Tracker()
    tracker.init(image, world.BOX)
    assert all(on(tracker.update(image), world.START) for _ in range(frames))
    assert all(tracker.update(ground).lost for _ in range(15))


def test_the_size_of_a_still_target_does_not_oscillate(world):
    tracker, image = world.started(), world.scene(world.START)
    assert np.ptp([tracker.update(image).size[0] for _ in range(40)]) < 4


def test_a_steady_target_is_followed_into_a_shadow(world):
    tracker, image = world.started(), world.scene(world.START)
    image[150:330, 100:300] = 0.6 * image[150:330, 100:300]
    assert all(on(tracker.update(image), world.START) for _ in range(12))


def test_the_marked_weights_know_a_target_that_has_turned_round(world):
    def response(changes):
        pipeline, image = world.started(changes=changes).stages.pipeline, world.scene(world.START)
        image[220:260, 170:230] = image[220:260, 170:230][:, ::-1]
        peaks = pipeline.models.dense.peaks(PreparedFrame(image), [pipeline.pose], 0)
        return peaks[0].response.outputs[1, 17:19, 17:19].max()

    assert response({}) > response({'dense.mirror_share': 0.0}) + 0.1


def test_a_target_that_fades_into_another_object_is_given_up_and_taken_back(world):
    tracker = world.started()
    target, other = world.scene(world.START), world.scene(world.START, target=3)
    for share in np.minimum(np.arange(40) / 8, 1):
        estimate = tracker.update(cv2.addWeighted(target, 1 - share, other, share, 0))
    assert estimate.lost
    both = world.scene((330, 240), over=other)
    assert on([tracker.update(both) for _ in range(30)][-1], (330, 240))


def test_a_twin_seen_beside_the_target_is_not_taken_for_it(world):
    tracker, twin = world.started(), (200, 290)
    for _ in range(15):
        assert on(tracker.update(world.scene(twin, over=world.scene(world.START))), world.START)
    assert all(tracker.update(world.scene(twin)).lost for _ in range(30))


@pytest.mark.parametrize(('levels', 'worth'), [(0, 1), (4, 0.9), (12, 0.5), (36, 0.1)])
def test_a_slight_drift_in_exposure_hardly_weakens_the_stripes(world, levels, worth):
    pipeline = world.started().stages.pipeline
    frame = PreparedFrame(world.scene(world.START).clip(0, 219) + np.uint8(levels))
    cues = pipeline.models.colour.measure(frame, pipeline.pose, []).cues
    assert cues['same_light'] == pytest.approx(worth, abs=0.02)


@pytest.mark.parametrize('lost_below', [0.2, 0.6])
@pytest.mark.parametrize('event', ['nothing', 'crossing', 'loss'])
def test_other_trousers_end_the_publishing_only_after_a_crossing_or_a_loss(
    world, event, lost_below
):
    def view(trousers, *places):
        image = world.scene()
        for x in places:
            image[200:290, x : x + 30] = world.texture(2, 30, 90, 6) // 4
            image[245:290, x : x + 30] += np.uint8(trousers)
        return image

    config = TrackerConfig.preset().with_values({'presence.lost_below': lost_below})
    tracker, black, blue = Tracker(config), (0, 0, 0), (70, 25, 0)
    tracker.init(view(black, 200), (200, 200, 30, 90))
    for index in range(30):
        others = [245] * (event == 'crossing' and index > 20)
        assert on(tracker.update(view(black, 200, *others)), (215, 245))
    if event == 'loss':
        assert tracker.update(view(black)).lost
        assert on([tracker.update(view(black, 200)) for _ in range(10)][-1], (215, 245))
    assert [tracker.update(view(blue, 200)) for _ in range(40)][-1].lost == (event != 'nothing')
    assert on([tracker.update(view(black, 200)) for _ in range(20)][-1], (215, 245))


@pytest.mark.parametrize('gains', [(0.5, 0.5, 0.5), (0.3, 0.3, 0.3), (0.6, 1, 1.4)], ids=str)
def test_a_step_in_light_loses_nothing(world, gains):
    tracker = world.started()
    for x in range(200, 260, 2):
        estimate = tracker.update(cv2.transform(world.scene((x, 240)), np.diag(gains)))
        assert on(estimate, (x, 240), 3) and estimate.score > 0.9


@pytest.mark.parametrize('share', [0.003, 0.02, 0.04, 0.15])
def test_a_hot_object_loses_nothing(world, share):
    def thermal(image):
        return to_grey(image).astype(np.uint16) * 8 + 7000

    tracker, side = world.started(thermal), round(math.sqrt(share * 640 * 480))
    for x in range(200, 240, 2):
        image = thermal(world.scene((x, 240)))
        image[:side, -side:] = 60_000
        assert on(tracker.update(image), (x, 240), 3)


def test_a_target_on_warm_ground_below_much_cold_sky_is_held(world):
    def thermal(image):
        sky = np.random.default_rng(0).integers(5000, 5020, (480, 640))
        sky[200:290] = to_grey(image)[200:290] * 8.0 + 7000
        return sky.astype(np.uint16)

    tracker = world.started(thermal)
    for x in range(200, 260, 2):
        assert on(tracker.update(thermal(world.scene((x, 240)))), (x, 240), 3)


@pytest.mark.parametrize('zoom', [0.6, 1.5, 2])
def test_a_step_in_zoom_moves_and_resizes_the_box(world, zoom):
    tracker, warp = world.started(), cv2.getRotationMatrix2D((299.5, 239.5), 0, zoom)
    image = cv2.warpAffine(world.scene(world.START), warp, (640, 480), None, 1, cv2.BORDER_WRAP)
    estimate = [tracker.update(image) for _ in range(3)][-1]
    assert on(estimate, (300 - 100 * zoom, 240))
    assert estimate.size == pytest.approx((60 * zoom, 40 * zoom), rel=0.1)


def test_after_a_cut_the_target_must_be_found_again(world):
    def elsewhere():
        return world.scene(world.START, over=world.texture(9, 640, 480, 16) // 2 + 40)

    tracker = world.started()
    estimates = [tracker.update(elsewhere()) for _ in range(8)]
    assert estimates[0].lost and on(estimates[-1], world.START)


def test_a_cut_to_a_darker_scene_is_no_step_in_the_light(world):
    first, darker = world.scene(world.START), world.texture(9, 640, 480, 16) // 6
    settings = CameraSettings(follow_light=True, follow_zoom=True)
    camera = CameraChanges(settings, PreparedFrame(first))
    assert camera.follow(PreparedFrame(darker), np.zeros(6))[0].levels is None
    assert camera.follow(PreparedFrame(darker * 3), np.zeros(6))[0].levels is not None


def test_a_bright_object_does_not_hide_a_step_in_the_light(world):
    first = to_grey(world.scene(world.START))
    second = first // 4
    second[:110, -110:] = 255
    settings = CameraSettings(follow_light=True, follow_zoom=True)
    camera = CameraChanges(settings, PreparedFrame(first))
    assert camera.follow(PreparedFrame(second), np.zeros(6))[0].levels is not None


def test_the_noise_of_an_empty_sky_is_no_cut(world):
    def view():
        return world.scene(world.START, over=random.normal(150, 8, (480, 640, 3)).astype('u1'))

    tracker, random = Tracker(), np.random.default_rng(0)
    tracker.init(view(), world.BOX)
    assert all(on(tracker.update(view()), world.START) for _ in range(5))


def test_a_grey_camera_may_begin_to_send_three_channels(world):
    tracker, image = world.started(to_grey), to_bgr(to_grey(world.scene(world.START)))
    assert all(on(tracker.update(image), world.START) for _ in range(5))


def test_a_correction_in_another_view_is_no_cut(world):
    tracker = world.started()
    image = world.scene((400, 100), over=world.texture(9, 640, 480, 16) // 2 + 40)
    tracker.correct(image, (370, 80, 60, 40))
    assert on(tracker.update(image), (400, 100))


@pytest.mark.parametrize('pan', [(70, 0), (-50, 60)])
def test_a_hidden_target_is_awaited_where_a_following_camera_holds_it(world, pan):
    def view(index, shows):
        return world.scene(world.START if shows else None, over=ground(index))

    def ground(index):
        return world.scene(pan=tuple(index * np.array(pan)))

    tracker = world.started(changes={'search.proposals': 0})
    estimates = [tracker.update(view(it, shows=not 5 < it < 9)) for it in range(1, 16)]
    assert estimates[7].lost and on(estimates[-1], world.START)


@pytest.mark.parametrize('seed', range(3))
def test_clutter_of_high_contrast_does_not_keep_the_search_from_a_faint_target(seed):
    def view(center, length, radius):
        image = np.full((256, 320), 80, np.uint8)
        cv2.ellipse(image, center, (length, 2), 0, 0, 360, 255, cv2.FILLED)
        return cv2.GaussianBlur(cv2.circle(image, center, radius, 255, cv2.FILLED), (5, 5), 0)

    tracker, marked = Tracker(TrackerConfig.preset(seed=seed)), view((60, 70), 13, 5)
    tracker.init(marked, (37, 57, 46, 26))
    assert on([tracker.update(marked) for _ in range(10)][-1], (60, 70))
    over_a_horizon = view((250, 100), 8, 3)
    over_a_horizon[180:190], over_a_horizon[190:] = 255, 20
    assert on([tracker.update(over_a_horizon) for _ in range(25)][-1], (250, 100))


@given(st.floats(0.3, 0.8), st.integers(0, 20))
@settings(max_examples=15)
def test_a_light_step_is_the_inverse_of_the_change(world, gain, offset):
    before = PreparedFrame(world.scene()).thumbnail
    found_gain, found_offset = light_step(
        CameraSettings(), before, (before * gain + offset).round().astype('u1')
    )
    assert found_gain == pytest.approx(1 / gain, rel=0.02)
    assert found_offset == pytest.approx(-offset / gain, abs=3)


def test_clipped_pixels_do_not_bend_a_light_step():
    before = np.tile(np.linspace(20, 240, 64), (48, 1)).astype('u1')
    gain, offset = light_step(CameraSettings(), before, cv2.convertScaleAbs(before, alpha=1.6))
    assert gain == pytest.approx(1 / 1.6, rel=0.01) and abs(offset) < 1


def test_a_pan_or_a_large_occluder_is_neither_light_nor_zoom(world):
    covered = world.scene()
    covered[:, :250] = 255
    before = PreparedFrame(world.scene()).thumbnail
    for image in (covered, world.scene(pan=(70, 30))):
        after = PreparedFrame(image).thumbnail
        assert light_step(CameraSettings(), before, after) is None
        assert zoom_step(CameraSettings(), to_grey(before), to_grey(after)) is None


@pytest.mark.parametrize('center', [(200, 240), (10, 240), (-40, 470), (630, 5)])
def test_the_share_outside_counts_the_pixels_beyond_the_frame(center):
    pose = geometry.from_box((0, 0, 60, 40), frame := PreparedFrame(np.zeros((480, 640), 'u1')))
    pose[:2] = center
    rows, columns = np.mgrid[-20:20, -30:30] + np.reshape(center[::-1], (2, 1, 1))
    inside = (rows >= 0) & (rows < 480) & (columns >= 0) & (columns < 640)
    assert geometry.share_outside(pose, frame) == pytest.approx(1 - inside.mean())


@pytest.mark.parametrize(('x', 'held'), [(275, True), (420, True), (215, False)])
def test_scenery_is_what_stood_there_but_never_the_targets_place(world, x, held):
    def pose(center):
        return geometry.from_box((center - 30, 220, 60, 40), frame)

    frame = PreparedFrame(world.scene(world.START))
    scenery = Scenery(frame, pose(200))
    assert (scenery.likeness(frame, pose(x)) > 0.5) == held
    assert scenery.likeness(PreparedFrame(world.scene((x, 240))), pose(x)) < 0.1


def test_a_lost_target_is_also_looked_for_in_its_earlier_shape(world):
    tracker = world.started()
    for step in range(12):
        size = np.array([60, 40]) * 1.045**step
        bent = tracker.update(world.scene(world.START, angle=0.06 * step, size=size))
    assert bent.size[0] > 85 and bent.angle > 0.4
    assert [tracker.update(world.scene()) for _ in range(5)][-1].lost
    back = [tracker.update(world.scene(world.START)) for _ in range(30)][-1]
    assert on(back, world.START) and back.size == pytest.approx((60, 40), rel=0.1)


def test_only_a_frame_that_shows_the_target_is_measured(world):
    seen, lost = map(world.started().update, [world.scene(world.START), world.scene()])
    assert [(it.measured, it.lost) for it in (seen, lost)] == [(True, False), (False, True)]
    assert seen.box == lost.box
    assert not Estimate((0, 0), (1, 1), 0.0, 0.0, True).measured


@pytest.mark.parametrize('preset', ['default', 'paper'])
def test_a_correction_moves_the_target_and_keeps_what_was_learned(world, preset):
    small = {'particles.count': 80, 'elm.hidden_nodes': 100}
    tracker, image = world.started(changes=small, preset=preset), world.scene((500, 100))
    for _ in range(4):
        tracker.update(world.scene())
    tracker.update(image)
    corrected = tracker.correct(image, (473, 78, 60, 40))
    assert corrected.box == pytest.approx((473, 78, 60, 40))
    assert corrected.measured and not corrected.lost
    assert on([tracker.update(image) for _ in range(5)][-1], (500, 100), 2.5)


def test_a_correction_onto_another_object_does_not_make_it_the_target(world):
    tracker, image = world.started(), world.scene((500, 100), target=3)
    tracker.update(image)
    tracker.correct(image, (470, 80, 60, 40))
    assert [tracker.update(image) for _ in range(4)][-1].lost


def test_a_bad_correction_is_refused_and_changes_nothing(world):
    image = world.scene(world.START)
    with pytest.raises(ValueError, match='call init'):
        Tracker().correct(image, world.BOX)
    tracker = world.started()
    with pytest.raises(ValueError, match='outside'):
        tracker.correct(image, (700, 0, 10, 10))
    assert tracker.update(image) == world.started().update(image)


def test_a_program_for_opencvs_trackers_runs(world):
    tracker = OpenCVTracker()
    assert tracker.init(world.scene(world.START), world.BOX) is None
    ok, box = tracker.update(world.scene((205, 243)))
    assert ok is True and {type(value) for value in box} == {int}
    assert box == pytest.approx((175, 223, 60, 40), abs=2)
    assert tracker.getTrackingScore() > 0.9
    assert tracker.update(world.scene()) == (False, box)
    assert tracker.getTrackingScore() < 0.5


@pytest.mark.parametrize('look', [3, 4, 5])
def test_a_target_that_leaves_at_the_edge_is_not_replaced_by_its_neighbour(world, look):
    tracker = world.started()
    for x in range(200, -120, -4):
        image = world.scene((max(x + 65, 35), 240), target=look, over=world.scene((x, 240)))
        estimate = tracker.update(image)
        assert estimate.lost or abs(estimate.center[0] - x) < 25
    assert estimate.lost


@pytest.mark.parametrize(('speed', 'gap'), [(4, 45), (8, 45), (6, 60)])
@pytest.mark.parametrize('look', [2, 3, 4])
def test_a_twin_that_walks_behind_it_to_the_edge_is_not_taken_for_it(world, look, speed, gap):
    def view(x, twin_x):
        twin = world.scene((twin_x, 240), size=(30, 80), target=look)
        return world.scene((x, 240), size=(30, 80), target=look, over=twin)

    tracker = Tracker()
    tracker.init(view(115, 115 + gap), (100, 200, 30, 80))
    for x in range(115, -40 * speed, -speed):
        estimate = tracker.update(view(x, max(x + gap, 21)))
        assert estimate.lost or abs(estimate.center[0] - x) < 15
    for x in range(-80, 120, 4):  # The twin has gone too, and ten frames later the target returns.
        estimate = tracker.update(view(x, -99))
    assert on(estimate, (x, 240))


@pytest.mark.parametrize('place', [(520, 60), (90, 150), (330, 40)])
def test_a_speck_in_an_empty_sky_is_found_again(world, place):
    def view(center):
        image = world.scene()
        image[:300] = 200, 170, 140
        return cv2.circle(image, center, 3, (90, 80, 70), cv2.FILLED)

    tracker = Tracker()
    tracker.init(view((300, 220)), (275, 200, 50, 40))
    assert on([tracker.update(view((300, 220))) for _ in range(10)][-1], (300, 220))
    assert on([tracker.update(view(place)) for _ in range(40)][-1], place)
