"""Find objects in an image with a YOLOX or Ultralytics network, on onnxruntime."""

import ast
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from elm_sparse_tracker import libraries
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import as_frame, to_bgr
from elm_sparse_tracker.core.settings import settings_of
from elm_sparse_tracker.detector.layouts import Layout
from elm_sparse_tracker.detector.settings import DetectorSettings
from elm_sparse_tracker.detector.weights import weights_path
from elm_sparse_tracker.tracks.detection import MAX_DETECTIONS, Detection, split_names

_PADDING = 114
"""The grey with which both families of networks were trained."""
_USUAL_SIDE = 640


class Detector:
    """An object detector."""

    def __init__(
        self,
        weights: str | os.PathLike | None = None,
        *,
        providers: Sequence[str] | str = (),
        class_names: Sequence[str] | str = (),
        min_score: float = DetectorSettings.min_score,
        nms_iou: float = DetectorSettings.nms_iou,
        threads: int = DetectorSettings.threads,
    ) -> None:
        """Load an ONNX file, by default the one from `elm-tracker weights`.

        The other arguments are the parameters of `detector_node`.

        Raises:
            ValueError: The file is missing, damaged or of an unknown shape, or a value is wrong.
            ImportError: onnxruntime is not installed.
        """
        for name, value in {'min_score': min_score, 'nms_iou': nms_iou, 'threads': threads}.items():
            settings_of(DetectorSettings)[name].check(value)
        self._min_score, self._nms_iou = min_score, nms_iou
        libraries.require('onnxruntime', '1.14', 'the detector')
        path = weights_path(weights)
        remedy = '' if weights else '. Run: elm-tracker weights'
        if not path.is_file():
            raise ValueError(f'the detector needs its weights, but there is no file {path}{remedy}')
        try:
            self._session = _session(path, split_names(providers), threads)
            self._inspect(split_names(class_names))
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            cause = str(error).partition('\n')[0]
            raise ValueError(f'the detector cannot run {path}: {cause}{remedy}') from None

    def detect(self, image: Array) -> list[Detection]:
        """Return the objects in a BGR or grey image, in its pixels, with the best score first.

        Raises:
            ValueError: The array is no image.
        """
        pixels = to_bgr(as_frame(image))
        extent = np.array(pixels.shape[1::-1])
        width, height = np.maximum(np.round(extent * min(self._size / extent)), 1).astype(int)
        canvas = np.full((*self._size[::-1], 3), _PADDING, np.uint8)
        canvas[:height, :width] = cv2.resize(pixels, (int(width), int(height)))
        corners, scores, classes = self._layout.decode(self._run(self._layout.encode(canvas)))
        corners = (corners.reshape(-1, 2, 2) * extent / (width, height)).clip(0, extent)
        boxes = np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0]])
        good = (scores >= self._min_score) & (boxes[:, 2:] >= 1).all(axis=1)
        boxes, scores, classes = boxes[good], scores[good].tolist(), classes[good]
        # Each class is moved to a place of its own, so that it suppresses only its own boxes.
        apart = boxes + np.outer(classes, (2 * extent[0], 0, 0, 0))
        kept = np.ravel(cv2.dnn.NMSBoxes(apart.tolist(), scores, 0.0, self._nms_iou))
        return [
            Detection(tuple(boxes[it].tolist()), scores[it], self._layout.name_of(classes[it]))
            for it in kept[:MAX_DETECTIONS]
        ]

    def _inspect(self, names: list[str]) -> None:
        """Find the input's size, and the output's layout from a run on a blank image."""
        inputs, metadata = self._session.get_inputs(), self._session.get_modelmeta()
        notes, shape = metadata.custom_metadata_map, inputs[0].shape
        is_batch = len(shape) == 4 and isinstance(shape[0], int) and shape[0] != 1
        if len(inputs) != 1 or len(shape) != 4 or shape[1] != 3 or is_batch:
            shapes = ', '.join(str(it.shape) for it in inputs)
            raise ValueError(f'its input has the shape {shapes}, not [1, 3, height, width]')
        if notes.get('task', 'detect') not in ('detect', 'segment', 'pose'):
            raise ValueError(f'its task is {notes["task"]}, not detect')
        if not all(isinstance(side, int) for side in shape[2:]):  # The axes are dynamic.
            shape[2:] = ast.literal_eval(notes.get('imgsz', str([_USUAL_SIDE] * 2)))
        self._size = np.array(shape[:1:-1])
        if not names and 'names' in notes:
            listed = ast.literal_eval(notes['names'])
            listed = dict(enumerate(listed)) if isinstance(listed, list) else listed
            names = [str(listed[number]) for number in sorted(listed, key=int)]
        blank = self._run(np.zeros((1, *shape[1:])))
        has_masks = any(len(it.shape or ()) == 4 for it in self._session.get_outputs()[1:2])
        task = notes.get('task', 'segment' if has_masks else 'detect')
        self._layout = Layout(blank, shape[3], shape[2], names, task)

    def _run(self, planes: Array) -> Array:
        given = self._session.get_inputs()[0]
        kind = np.float16 if 'float16' in given.type else np.float32
        output = self._session.run(None, {given.name: np.ascontiguousarray(planes, kind)})[0]
        return np.asarray(output, np.float32)


def _session(path: Path, providers: list[str], threads: int) -> Any:
    import onnxruntime

    # onnxruntime would fall back on the CPU, at a fraction of the speed that was asked for.
    available = onnxruntime.get_available_providers()
    if missing := [name for name in providers if name not in available]:
        raise ValueError(f'onnxruntime has no {missing[0]}, only {", ".join(available)}')
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry('session.intra_op.allow_spinning', '0')
    return onnxruntime.InferenceSession(str(path), options, providers or ['CPUExecutionProvider'])
