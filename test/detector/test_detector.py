"""The real YOLOX-Nano, and networks with fixed outputs in the layouts of the other exports."""

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Detector
from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.io.mot import read_mot

pytest.importorskip('onnxruntime')
onnx = pytest.importorskip('onnx')

CELLS = 8 * 12 + 4 * 6 + 2 * 3  # of a 96x64 input
NAMES = {'names': "{0: 'hen', 1: 'fox'}"}
IMAGE = np.full((128, 160, 3), (0, 0, 255), np.uint8)


@pytest.fixture
def export(tmp_path):
    """Save a network that gives `output` times one value of its input, or `output` alone."""

    def save(output, shape=(1, 3, 64, 96), kind=np.float32, gate=None, **notes):
        helper, number = onnx.helper, onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        constants = {'fixed': output.astype(kind), 'flat': np.array([-1]), 'at': np.array([0])}
        constants['gate'] = (np.zeros_like(output) if gate is None else gate).astype(kind)
        steps = [('Reshape', 'images flat', 'all'), ('Gather', 'all at', 'first')]
        steps += [('Mul', 'first gate', 'gated'), ('Add', 'gated fixed', 'output')]
        graph = helper.make_graph(
            [helper.make_node(name, given.split(), [result]) for name, given, result in steps],
            'fixed',
            [helper.make_tensor_value_info('images', number, shape)],
            [helper.make_tensor_value_info('output', number, output.shape)],
            [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid('', 14)], ir_version=7)
        helper.set_model_props(model, notes)
        onnx.save(model, tmp_path / 'own.onnx')
        return tmp_path / 'own.onnx'

    return save


def table(count, *rows, at=0):
    output = np.zeros((1, count, len(rows[0])))
    output[0, at : at + len(rows)] = rows
    return output


YOLOV8 = table(CELLS, (60, 30, 20, 40, 0.1, 0.75)).transpose(0, 2, 1)
SEGMENTS = table(CELLS, (60, 30, 20, 40, 0.1, 0.75, 9, 9)).transpose(0, 2, 1)


@pytest.mark.parametrize(
    ('output', 'options'),
    [
        (table(CELLS, (0.5, 1.75, np.log(2.5), np.log(5), 1, 0.1, 0.75), at=2 * 12 + 7), {}),
        (table(CELLS, (60, 30, 20, 40, 1, 0.1, 0.75)), {}),
        (table(3 * CELLS, (60, 30, 20, 40, 1, 0.1, 0.75)), {}),
        (YOLOV8, {}),
        (YOLOV8, {'kind': np.float16}),
        (YOLOV8, {'shape': ('batch', 3, 'height', 'width'), 'imgsz': '[64, 96]'}),
        (SEGMENTS, {'task': 'segment'}),
        (table(300, (50, 10, 70, 50, 0.75, 1)), {}),
        (table(16 * 24 + CELLS, (60, 30, 20, 40, 0.1, 0.75)).transpose(0, 2, 1), {}),
        (table(3 * (CELLS + 1), (60, 30, 20, 40, 1, 0.1, 0.75)), {}),
        (YOLOV8, {'names': '{"1": "fox", "0": "hen"}'}),
    ],
    ids=['yolox', 'decoded', 'v5', 'v8', 'half', 'dynamic', 'segment', 'nms', 'p2', 'p6', 'json'],
)
def test_each_export_gives_the_box_in_the_image_s_pixels(export, output, options):
    [found] = Detector(export(output, **NAMES | options)).detect(IMAGE)
    assert found.box == pytest.approx((100, 20, 40, 80), abs=0.01)
    assert (found.score, found.class_id) == (0.75, 'fox')


def test_ultralytics_gets_rgb_from_0_to_1(export):
    gate = table(CELLS, (0, 0, 0, 0, 0.2, 0)).transpose(0, 2, 1)
    [found] = Detector(export(YOLOV8, gate=4 * gate, **NAMES)).detect(IMAGE)
    assert (found.score, found.class_id) == (pytest.approx(0.9), 'hen')


def test_a_box_suppresses_only_those_of_its_class_and_classes_can_be_named(export):
    rows = [(50, 10, 70, 50, 0.5, 0), (51, 10, 71, 50, 0.9, 1), (50, 11, 70, 51, 0.8, 1)]
    detector = Detector(export(table(9, *rows)), class_names='hen, fox')
    assert [it.class_id for it in detector.detect(IMAGE[..., 0])] == ['fox', 'hen']
    assert Detector(export(YOLOV8)).detect(IMAGE)[0].class_id == '1'


def test_what_cannot_run_is_refused_with_the_cause(export, tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    (tmp_path / 'cut.onnx').write_bytes(export(YOLOV8).read_bytes()[:200])
    for make, cause in [
        (Detector, 'Run: elm-tracker weights'),
        (lambda: Detector(tmp_path / 'cut.onnx'), 'cannot run .*cut.onnx'),
        (lambda: Detector(export(np.zeros((1, 1000)))), r'output has the shape \[1, 1000\]'),
        (lambda: Detector(export(np.full((1, 300, 6), 0.1))), r'shape \[1, 300, 6\]'),
        (lambda: Detector(export(YOLOV8, (1, 64, 96, 3))), r'shape \[1, 64, 96, 3\]'),
        (lambda: Detector(export(YOLOV8, (4, 3, 64, 96))), r'shape \[4, 3, 64, 96\]'),
        (lambda: Detector(export(YOLOV8.transpose(0, 2, 1))), r'\[1, 126, 6\] .* transposed'),
        (lambda: Detector(export(YOLOV8.transpose(0, 2, 1), **NAMES)), '1 classes, but 2 names'),
        (lambda: Detector(export(SEGMENTS)), 'masks or keypoints'),
        (lambda: Detector(export(YOLOV8, task='obb')), 'its task is obb'),
        (lambda: Detector(export(YOLOV8), class_names=['hen']), '2 classes, but 1 names'),
        (lambda: Detector(export(YOLOV8), providers=['Abacus']), 'no Abacus, only .*CPU'),
        (lambda: Detector(export(YOLOV8), min_score=2), 'min_score must be'),
        (lambda: Detector(export(YOLOV8)).detect(None), 'numpy array'),
    ]:
        with pytest.raises(ValueError, match=cause):
            make()


@pytest.mark.slow
def test_the_real_network_finds_the_annotated_people(shared):
    folder = shared / 'people' / 'TUD-Stadtmitte'
    detector = Detector(shared / 'weights' / 'yolox_nano.onnx', providers='CPUExecutionProvider')
    image = cv2.VideoCapture(str(folder / 'video.mp4')).read()[1]
    people = [it.box for it in detector.detect(image) if it.class_id == 'person']
    truth = [it.box for it in read_mot(folder / 'gt.txt')[0]]
    assert (overlaps(truth, people).max(axis=1) > 0.5).sum() >= 5
    assert detector.detect(np.zeros((1, 900), np.uint8)) == []


@pytest.mark.parametrize('frame_rate', [7, 10, 14, 25, 30])
def test_the_pace_holds_its_rate_also_after_a_jump_back(frame_rate):
    pace, times = Pace(), np.arange(10 * frame_rate) / frame_rate
    assert [sum(pace.is_due(it, 5) for it in times) for _ in range(2)] == [50, 50]
