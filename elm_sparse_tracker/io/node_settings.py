"""The tracker node's own parameters, kept free of rclpy so that the command line knows them too."""

from collections.abc import Sequence
from dataclasses import dataclass

from elm_sparse_tracker.core.config import SEED
from elm_sparse_tracker.core.frames import MAX_PIXELS
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import Setting, setting, settings_of


@dataclass(frozen=True)
class NodeSettings:
    """A snapshot of the node's parameters. Those that are not live are fixed at start-up."""

    preset: str = setting(
        'default',
        'The tracker to run; it supplies the defaults of the hyperparameters.',
        choices=tuple(PRESETS),
    )
    autostart: bool = setting(False, 'Configure and activate without a lifecycle manager.')
    initial_roi: str = setting(
        '', 'A box, as x,y,w,h, to start on in the first image after configuring.'
    )
    threads: int = setting(
        1, 'Threads for BLAS and OpenCV, in the whole process.', 1, 256, live=True
    )
    image_transport: str = setting(
        'raw',
        'Whether to read Image on image, or CompressedImage on image/compressed.',
        choices=('raw', 'compressed'),
        live=True,
    )
    image_reliability: str = setting(
        'auto',
        'Reliability of the image subscription; auto follows the camera.',
        choices=('auto', 'reliable', 'best_effort'),
        live=True,
    )
    image_timeout: float = setting(
        0.5, 'Seconds without a usable image until the state is no_images.', 0.1, 3600.0, live=True
    )
    max_pixels: int = setting(
        MAX_PIXELS, 'Larger frames are refused before they are decoded.', 1, MAX_PIXELS, live=True
    )
    lost_timeout: float = setting(
        15.0,
        'Seconds of being lost until the target is given up; 0 searches for ever.',
        0.0,
        86400.0,
        live=True,
    )
    history_duration: float = setting(
        3.0,
        'Seconds of frames kept for an initial_detection that comes late.',
        0.0,
        600.0,
        live=True,
    )
    history_megabytes: float = setting(
        64.0, 'Most memory that those frames may take.', 0.0, 16384.0, live=True
    )
    catch_up_time: float = setting(
        1.0,
        'Seconds spent on the frames since a late initial_detection; frames are skipped to fit.',
        0.0,
        60.0,
        live=True,
    )
    click_mode: str = setting(
        'corners',
        'Whether a target takes two clicks on opposite corners, or one on its centre.',
        choices=('corners', 'center'),
        live=True,
    )
    click_size: float = setting(
        64.0, 'Side in pixels of the box around a click on the centre.', 1.0, 8192.0, live=True
    )
    oriented_boxes: bool = setting(
        False, 'Publish the angle in theta, counter-clockwise on screen, instead of 0.', live=True
    )
    rectified: bool = setting(
        False, 'The images are rectified, so bearing uses P instead of K and D.', live=True
    )
    debug_image_rate: float = setting(
        10.0, 'Most debug images a second; 0 draws every frame.', 0.0, 1000.0, live=True
    )
    debug_image_quality: int = setting(
        70, 'JPEG quality of the compressed debug image.', 1, 100, live=True
    )


NODE_SETTINGS: dict[str, Setting] = {**settings_of(NodeSettings), SEED.name: SEED}

FIXED_AT_START = frozenset(
    name for name, definition in settings_of(NodeSettings).items() if not definition.live
)

_RCLPY_PARAMETERS = ('use_sim_time', 'start_type_description_service', 'qos_overrides')


def belongs_to_rclpy(name: str) -> bool:
    """Tell whether a parameter is one that every node has."""
    return name.partition('.')[0] in _RCLPY_PARAMETERS


def as_text(value: object) -> object:
    """Undo YAML's reading of text: the box [1, 2, 3, 4] as a list, the folder 2024 as a number."""
    if isinstance(value, str | bool | None):
        return value
    return ','.join(map(str, value if isinstance(value, Sequence) else [value]))
