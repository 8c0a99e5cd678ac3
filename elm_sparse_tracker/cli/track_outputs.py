"""The files that `elm-tracker track` writes."""

import argparse
import sys

from elm_sparse_tracker.cli.tracker_options import input_files
from elm_sparse_tracker.evaluation.playback import Playback
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.bags import require_rosbags
from elm_sparse_tracker.io.csv_writer import CsvWriter, write_mot
from elm_sparse_tracker.io.drawing import annotate_tracks
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.outputs import FileWriter, check_outputs
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.staging import OutputGroup
from elm_sparse_tracker.io.video import VideoWriter, codec_for


class TrackOutputs:
    """The writers that the arguments ask for, as members of one group."""

    def __init__(
        self, group: OutputGroup, arguments: argparse.Namespace, fps: float, oriented: bool
    ) -> None:
        self._oriented = oriented
        self._with_ids = arguments.detections is not None or arguments.detector is not None
        self._csv = self._mot = self._video = self._bag = None
        if arguments.mot:
            self._mot = group.add(FileWriter(arguments.mot, in_place=True))
        if arguments.video:
            self._video = group.add(VideoWriter(arguments.video, fps))
        if arguments.bag:
            self._bag = group.add(BagWriter(arguments.bag))
        if arguments.csv:
            file = group.add(FileWriter(arguments.csv, in_place=True))
            self._csv = CsvWriter(file, self._with_ids)
        elif not (self._mot or self._video or self._bag):
            self._csv = CsvWriter(sys.stdout, self._with_ids)

    @staticmethod
    def check(arguments: argparse.Namespace, recording: Recording) -> None:
        """Raise unless every output can be written, before any work is done."""
        if arguments.video:
            codec_for(arguments.video)
        if arguments.bag:
            require_rosbags()
        check_outputs(
            files=[path for path in (arguments.csv, arguments.mot, arguments.video) if path],
            bags=[arguments.bag] if arguments.bag else [],
            inputs=input_files(arguments, recording),
            overwrite=arguments.overwrite,
        )

    def write(self, frame: Frame, playback: Playback) -> None:
        """Add what the playback holds after a frame. A lone target has a row even if it is lost."""
        manager = playback.manager
        if self._csv:
            for track in manager.in_sight if self._with_ids else ():
                self._csv.write(frame, track.estimate, track.id)
            if playback.estimate and not self._with_ids:
                self._csv.write(frame, playback.estimate)
            sys.stdout.flush()
        if self._mot:
            write_mot(self._mot, frame, manager.in_sight)
        if self._video:
            label = f'frame {frame.index}'
            self._video.write(annotate_tracks(frame.image, manager.tracks, manager.selected, label))
        if self._bag:
            self._bag.write_tracks(frame, manager.in_sight, manager.selected, self._oriented)
