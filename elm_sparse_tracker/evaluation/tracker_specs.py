"""The trackers that take part in a comparison."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.core.builder import check_ready
from elm_sparse_tracker.core.config import departures, unused_settings
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import Value
from elm_sparse_tracker.evaluation.peers import OPENCV_PEERS, NanoTrackTracker, OpenCVPeerTracker

MAX_SWEEP = 200
RECORDED = 'recorded'
PEERS = sorted([*OPENCV_PEERS, 'nano3'])
TRACKER_NAMES = (*PRESETS, *PEERS, RECORDED)

AnyTracker = Tracker | OpenCVPeerTracker | NanoTrackTracker


@dataclass(frozen=True)
class TrackerSpec:
    """A preset with some settings changed, a peer, or the detections recorded in a bag."""

    name: str
    base: str
    """The name of the preset or the peer, or RECORDED."""
    config: TrackerConfig | None = None
    weights: Path | None = None

    @classmethod
    def named(
        cls, name: str, values: Mapping[str, Value] | None = None, weights: Path | None = None
    ) -> 'TrackerSpec':
        """Look a preset or a peer up, raising ValueError now if it could not run later."""
        if name.partition(':')[0] == RECORDED:
            return cls(name, RECORDED)
        if name in PEERS:
            (spec := cls(name, name, weights=weights)).create(seed=0)
            return spec
        if name not in PRESETS:
            known = ', '.join(TRACKER_NAMES)
            raise ValueError(f'there is no tracker {name!r}; choose from {known}')
        config = TrackerConfig.preset(name).with_values(values or {})
        check_ready(config)
        return cls(name, name, config)

    @property
    def is_random(self) -> bool:
        """Whether another seed can give other boxes."""
        peer = OPENCV_PEERS.get(self.base)
        return peer.is_random if peer else self.config is not None

    def departures(self) -> Mapping[str, Value]:
        """Return the settings that differ from the preset's."""
        return departures(self.config.values(), self.base) if self.config else {}

    def files(self) -> list[Path]:
        """List the networks and the fitted model that `--weights` or a setting names."""
        values = self.config.values() if self.config else {}
        folder, model = values.get('network.weights') or self.weights, values.get('presence.model')
        files = sorted(Path(expanduser(str(folder))).glob('*.onnx')) if folder else []
        files += [Path(expanduser(str(model)))] if model else []
        return [file.absolute() for file in files if file.is_file()]

    def create(self, seed: int) -> AnyTracker:
        """Make a fresh tracker."""
        if self.base == RECORDED:
            raise ValueError('only evaluate scores recorded detections')
        if self.base in OPENCV_PEERS:
            return OpenCVPeerTracker(OPENCV_PEERS[self.base], self.weights, seed)
        if self.config is None:
            return NanoTrackTracker(self.weights)
        return Tracker(dataclasses.replace(self.config, seed=seed))

    def swept(self, sweeps: Mapping[str, Sequence[Value]]) -> 'list[TrackerSpec]':
        """Return a spec for every combination of values. A peer stays as it is."""
        if self.config is None or not sweeps:
            return [self]
        variants: list[TrackerSpec] = []
        for combination in itertools.product(*sweeps.values()):
            if len(variants) == MAX_SWEEP:
                raise ValueError(f'the sweep has more than {MAX_SWEEP} combinations')
            values = dict(zip(sweeps, combination, strict=True))
            name = ' '.join([self.name, *(f'{key}={value}' for key, value in values.items())])
            variants.append(TrackerSpec(name, self.base, self.config.with_values(values)))
        return variants


def warn_of_unused(specs: Sequence[TrackerSpec], names: Collection[str]) -> list[str]:
    """Name each of these settings that no variant of a preset reads."""
    unused: dict[str, set[str]] = {}
    for spec in specs:
        if spec.config:
            unused[spec.base] = unused.get(spec.base, set(names)) & unused_settings(spec.config)
    return [
        f'the preset {preset} does not use {name}, so its value changes nothing'
        for preset, own in unused.items()
        for name in sorted(own)
    ]
