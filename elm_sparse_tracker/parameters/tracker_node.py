"""The tracker node's own parameters, kept free of rclpy so that the command line knows them too."""

from collections.abc import Sequence
from dataclasses import dataclass

from elm_sparse_tracker.core.config import SEED
from elm_sparse_tracker.core.frames import MAX_PIXELS
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import Setting, setting, settings_of
from elm_sparse_tracker.tracks.settings import TrackSettings


@dataclass(frozen=True)
class NodeSettings(TrackSettings):
    """A snapshot of the node's parameters. Those that are not live are fixed at start-up."""

    # fmt: off
    preset: str = setting('default', choices=tuple(PRESETS), basic=True,
        doc='The tracker to run; it supplies the defaults of the hyperparameters.')
    autostart: bool = setting(False, basic=True,
        doc='Configure and activate without a lifecycle manager.')
    initial_roi: str = setting('', basic=True,
        doc='A box, as x,y,w,h, to start on in the first image that the node gets.')
    image_transport: str = setting('raw', choices=('raw', 'compressed'), live=True, basic=True,
        doc='Whether to read Image on image, or CompressedImage on image/compressed.')
    image_reliability: str = setting('auto', choices=('auto', 'reliable', 'best_effort'), live=True,
        doc='Reliability of the image subscription; auto follows the camera.')
    image_timeout: float = setting(0.5, 0.1, 3600.0, live=True, basic=True,
        doc='Seconds without a usable image until the state is no_images.')
    frozen_timeout: float = setting(1.0, 0.0, 3600.0, live=True,
        doc='Seconds of identical images until the camera counts as frozen; 0 never does.')
    max_pixels: int = setting(MAX_PIXELS, 1, MAX_PIXELS, live=True,
        doc='Larger frames are refused before they are decoded.')
    click_mode: str = setting('corners', choices=('corners', 'center'), live=True, basic=True,
        doc='Whether a target takes two clicks on opposite corners, or one on its centre.')
    click_size: float = setting(64.0, 1.0, 8192.0, live=True,
        doc='Side in pixels of the box around a click on the centre.')
    oriented_boxes: bool = setting(False, live=True,
        doc='Publish the angle in theta, counter-clockwise on screen, instead of 0.')
    rectified: bool = setting(False, live=True, basic=True,
        doc='The images are rectified, so bearing uses P instead of K and D.')
    debug_image_rate: float = setting(10.0, 0.0, 1000.0, live=True,
        doc='Most debug images a second; 0 draws every frame.')
    debug_image_quality: int = setting(70, 1, 100, live=True,
        doc='JPEG quality of the compressed debug image.')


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
