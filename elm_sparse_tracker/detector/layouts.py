"""The input and output conventions of the YOLO families.

| export               | input       | output          | one prediction                         |
| -------------------- | ----------- | --------------- | -------------------------------------- |
| YOLOX                | BGR, 0..255 | (1, N, 5 + C)   | centre, size, objectness, class scores |
| YOLOv5               | RGB, 0..1   | (1, 3 N, 5 + C) | the same                               |
| YOLOv8 and later     | RGB, 0..1   | (1, 4 + C, N)   | centre, size, class scores             |
| the same, end to end | RGB, 0..1   | (1, K, 6)       | two corners, score, class              |

N counts the cells of all strides, and C the classes.
"""

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.tracks.detection import split_names

_STRIDES = (8, 16, 32), (4, 8, 16, 32), (8, 16, 32, 64), (16, 32)
"""The usual ones, and those of Ultralytics' variants P2, P6 and tiny."""
_HIGHEST_SCORE = 1.1  # A quantized network's may exceed 1 a little.
_COCO = split_names(
    'person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,'
    'stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,'
    'backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,'
    'baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,'
    'banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,'
    'potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,'
    'oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush'
)


class Layout:
    """How one network's input is filled and its output is read."""

    def __init__(self, blank: Array, width: int, height: int, names: list[str], task: str) -> None:
        """Recognize the output for a `blank` image. Raises ValueError if its shape is unknown."""
        rows, columns = blank.shape[1:] if blank.ndim == 3 else (0, 0)
        self._cells, *others = (_cells(width, height, strides) for strides in _STRIDES)
        # Only YOLOX needs its grid. For the others, the count of cells is enough.
        cells = next((len(it) for it in others if len(it) in (rows / 3, columns)), len(self._cells))
        # RT-DETR with two classes has six columns too, but ends on a score.
        has_class_numbers = columns >= 6 and not (blank[0, :, 5] % 1).any()
        if rows in (len(self._cells), 3 * cells) and columns > 5:
            self._family, count = 'yolov5' if rows == 3 * cells else 'yolox', columns - 5
        elif columns == cells and rows > 4:
            self._family, count = 'yolov8', rows - 4
        elif has_class_numbers and (columns == 6 or task != 'detect'):
            self._family, count = 'end to end', len(names) or len(_COCO)
        else:
            raise ValueError(
                f'its output has the shape {list(blank.shape)}, but YOLOX gives [1, {cells}, '
                f'5 + classes], and Ultralytics [1, 4 + classes, {cells}] or [1, boxes, 6]'
            )
        if names and len(names) != count and task == 'detect':
            raise ValueError(f'it has {count} classes, but {len(names)} names')
        # Masks and keypoints follow the class scores, so the names tell how many those are.
        self._count = len(names) or count
        self._names = dict(enumerate(names or (_COCO if count == len(_COCO) else [])))
        # YOLOX counts in cells, unless it was exported with --decode_in_inference.
        self._in_cells = self._family == 'yolox' and blank[0, :, 0].max() < width / 2
        if self._family == 'yolox' and not (self._in_cells or self._names):
            raise ValueError(
                f'its output {list(blank.shape)} fits YOLOX with {count} classes, but also a '
                'transposed YOLOv8, which is not supported; give class_names if it is YOLOX'
            )
        if (task != 'detect' and not names) or (self.decode(blank)[1] > _HIGHEST_SCORE).any():
            raise ValueError(
                f'its output {list(blank.shape)} seems to hold masks or keypoints; export it with '
                'the metadata that names its task and classes'
            )

    def encode(self, image: Array) -> Array:
        """Return the input (1, 3, H, W) for a BGR image (H, W, 3)."""
        planes = image.transpose(2, 0, 1)[None]
        return planes if self._family == 'yolox' else planes[:, ::-1] / np.float32(255)

    def decode(self, output: Array) -> tuple[Array, Array, Array]:
        """Return the corners (K, 4) in the input's pixels, the scores (K,) and the classes (K,)."""
        rows = output[0].T if self._family == 'yolov8' else output[0]
        if self._family == 'end to end':
            return rows[:, :4], rows[:, 4], rows[:, 5].astype(int)
        scores = rows[:, 4:] if self._family == 'yolov8' else rows[:, 5:] * rows[:, 4:5]
        centers, sizes, scores = rows[:, :2], rows[:, 2:4], scores[:, : self._count]
        if self._in_cells:
            places, strides = self._cells[:, :2], self._cells[:, 2:]
            centers, sizes = (centers + places) * strides, np.exp(sizes) * strides
        corners = np.hstack([centers - sizes / 2, centers + sizes / 2])
        return corners, scores.max(axis=1), scores.argmax(axis=1)

    def name_of(self, number: int) -> str:
        """Return a class's name, or its number if it has none."""
        return self._names.get(number, str(number))


def _cells(width: int, height: int, strides: tuple[int, ...]) -> Array:
    """Return the column, row and stride (N, 3) of each cell."""
    grids = [(it, range(height // it), range(width // it)) for it in strides]
    return np.array([(x, y, it) for it, ys, xs in grids for y in ys for x in xs])
