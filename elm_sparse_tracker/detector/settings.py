"""The detector's settings. Its node offers them as parameters."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import setting


@dataclass(frozen=True)
class DetectorSettings:
    """Which network to run, where, and how often."""

    # fmt: off
    weights: str = setting('', basic=True,
        doc='A YOLOX or Ultralytics ONNX file; empty takes the one from elm-tracker weights.')
    rate: float = setting(5.0, 0.01, 1000.0, live=True, basic=True,
        doc='Most images a second to examine.')
    providers: str = setting('',
        doc="onnxruntime's execution providers, separated by commas; empty uses the CPU.")
    class_names: str = setting('',
        doc="The network's classes in order, separated by commas, if its file does not name them.")
    min_score: float = setting(0.3, 0.01, 1.0,
        doc='Objects with a lower score are left out.')
    nms_iou: float = setting(0.5, 0.0, 1.0,
        doc='Non-maximum suppression drops a box with a higher IoU with a better one of its class.')
    threads: int = setting(1, 1, 256,
        doc='CPU threads for the network.')
