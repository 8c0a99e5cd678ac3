"""A recording behind the page: seek in it, mark boxes, and save what the tracker makes of them."""

import math
import shlex
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from elm_sparse_tracker.console.backend import Backend, Command, Picture, describe_box
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.evaluation.playback import Playback
from elm_sparse_tracker.io.csv_writer import CsvWriter
from elm_sparse_tracker.io.drawing import annotate
from elm_sparse_tracker.io.frame import Frame, FrameRange, Source
from elm_sparse_tracker.io.outputs import FileWriter
from elm_sparse_tracker.io.video import VideoWriter

_TIMELINE_BARS = 400
_READ_AHEAD = 30  # Up to so many frames, reading on is quicker than seeking.


class Run(threading.Thread):
    """Tracks from one marked box up to the next, exactly as `elm-tracker track` would."""

    def __init__(self, review: 'Review', first: int, box: Box, end: float) -> None:
        super().__init__()
        self._review, self.first, self.box, self.end = review, first, box, end
        self.rows: dict[int, tuple[Frame, Estimate]] = {}
        """By frame index. The frames have no pixels, and rows from `end` on do not count."""
        self.error, self.reached = '', -1

    def run(self) -> None:
        playback, no_pixels = self._review.new_playback(), np.empty(0)
        try:
            with self._review.open_source() as source:
                for frame in playback.play(source.frames(FrameRange(self.first)), self.box):
                    if frame.index >= self.end or playback.manager.selected is None:
                        return
                    estimate = playback.manager.selected.estimate
                    self.rows[frame.index] = replace(frame, image=no_pixels), estimate
                    self.reached = frame.index
        except (ImportError, OSError, ValueError) as error:
            self.error = f'Tracking from frame {self.first} failed: {error}'


class Review(Backend):
    """Plays the recording in the thread that calls `play`. All pages share one position."""

    def __init__(
        self,
        open_source: Callable[[], Source],
        new_playback: Callable[[], Playback],
        track_command: list[str],
    ) -> None:
        """`track_command` lacks only the box, the range and the output."""
        super().__init__('desk')
        self.open_source, self.new_playback = open_source, new_playback
        self._track_command = track_command
        self._runs: list[Run] = []
        self._playing = self._closed = False
        self._source = open_source()
        self._length = self._source.frame_count or sum(1 for _ in self._source.frames())
        self._frames = self._source.frames()
        self._frame = next(self._frames)
        self._timeline_due = 0.0

    def play(self) -> None:
        """Carry out the pages' commands until `close`, or until the program is interrupted."""
        due = 0.0
        while not self._closed:
            self._show()
            time.sleep(min(max(due - time.monotonic(), 0.002), 0.02) if self._playing else 0.02)
            commands = [self.commands.get() for _ in range(self.commands.qsize())]
            seeks = [it for it in commands if it.action == 'seek']
            for command in commands:
                if command.action != 'seek' or command is seeks[-1]:  # A slider sends many.
                    self._execute(command)
            if self._playing and time.monotonic() >= due and not self._is_ahead_of_tracker():
                due = max(due + 1 / self._source.fps, time.monotonic())
                self._playing = self._seek(self._frame.index + 1)

    def close(self) -> None:
        """End the tracking and the saving, and close the recording."""
        self._closed = True
        for run in self._runs:
            run.end = 0
        self._source.close()

    def mark(self, index: int, box: Box | None) -> None:
        """Track anew from `box` in a frame, or remove that frame's box. Other boxes stay."""
        earlier = {run.first: run for run in self._runs}
        boxes = {first: run.box for first, run in earlier.items()} | {index: box}
        marks = sorted((first, box) for first, box in boxes.items() if box)
        runs = []
        for place, (first, marked) in enumerate(marks):
            end = marks[place + 1][0] if place + 1 < len(marks) else math.inf
            if first != index and end <= earlier[first].end:
                runs.append(earlier.pop(first))
                runs[-1].end = end
            else:
                runs.append(Run(self, first, marked, end))
                runs[-1].start()
        for run in earlier.values():
            run.end = 0
        self._runs, self._timeline_due = runs, 0.0

    def save(self, path: Path) -> None:
        runs = self._runs
        for run in runs:
            run.join()
        if error := next((run.error for run in runs if run.error), ''):
            raise ValueError(error)
        rows = dict(_rows(runs))
        if not rows or runs is not self._runs:
            raise ValueError('There is no box, or the boxes have just changed. Nothing was saved.')
        if path.suffix == '.csv':
            with FileWriter(path) as file:
                writer = CsvWriter(file)
                for frame, estimate in rows.values():
                    writer.write(frame, estimate)
            return
        with self.open_source() as source, VideoWriter(path, source.fps) as video:
            for frame in source.frames(FrameRange(min(rows), max(rows) + 1)):
                if self._closed:
                    raise ValueError('The program has ended.')
                video.write(annotate(frame.image, rows[frame.index][1], f'frame {frame.index}'))

    def _execute(self, command: Command) -> None:
        if command.action in ('seek', 'freeze', 'pick'):
            self._playing = False
            self._seek(min(command.frame, self._length - 1))
        if command.action == 'pick':
            self.mark(self._frame.index, command.box)
            self._playing = True
        elif command.action == 'drop' and (run := self._run()):
            self.mark(run.first, None)
        elif command.action == 'play':
            if self._frame.index >= self._length - 1:
                self._seek(self._runs[0].first if self._runs else 0)
            self._playing = not self._playing

    def _seek(self, index: int) -> bool:
        """Go to the first readable frame from `index` on, and return whether there is one."""
        is_near = 0 <= index - self._frame.index <= _READ_AHEAD
        frames = self._frames if is_near else self._source.frames(FrameRange(index))
        try:
            while frames is not self._frames or self._frame.index < index:
                self._frame, self._frames = next(frames), frames
        except (OSError, StopIteration, ValueError):  # A file may declare more frames than it has.
            self._length = max(min(self._source.frame_count, index), self._frame.index + 1)
            return False
        self._length = max(self._length, self._frame.index + 1)
        return True

    def _run(self) -> Run | None:
        return next((run for run in self._runs if run.first <= self._frame.index < run.end), None)

    def _is_ahead_of_tracker(self) -> bool:
        run = self._run()
        return run is not None and run.is_alive() and run.reached <= self._frame.index

    def _show(self) -> None:
        frame, run, boxes = self._frame, self._run(), []
        tracker, message = 'idle', 'Find the target in the recording, and drag a box around it.'
        if run and frame.index in run.rows:
            estimate = run.rows[frame.index][1]
            tracker = 'lost' if estimate.lost else 'tracking'
            boxes = [describe_box(estimate, 'lost' if estimate.lost else 'selected', tracker)]
            message = 'The timeline shows the score, and losses in red. Drag a new box to correct.'
        elif run:
            tracker, message = 'behind', 'The tracker has not reached this frame yet.'
        self.picture = Picture(
            str(frame.index), boxes, lambda: frame.image, None, not self._playing
        )
        status = {
            'title': self._source.path.name,
            'tracker': tracker,
            'message': message,
            'problems': [*self._source.warnings, *(it.error for it in self._runs if it.error)],
            'playing': self._playing,
            'length': self._length,
            'fps': self._source.fps,
        }
        if time.monotonic() >= self._timeline_due:  # It goes through every row.
            status |= self._summary()
            self._timeline_due = time.monotonic() + max(0.25, self._length / 50_000)
        self.status = self.status | status

    def _summary(self) -> dict[str, Any]:
        """Return the timeline, whose bars are the worst score or -1 for a loss, and the command."""
        count = min(_TIMELINE_BARS, self._length)
        bars: dict[int, float] = {}
        for index, (_, estimate) in _rows(self._runs):
            bar, score = index * count // self._length, -1 if estimate.lost else estimate.score
            bars[bar] = min(bars.get(bar, 1.0), round(score, 2))
        lines = []
        for run in self._runs:
            words = [*self._track_command, '--roi', ','.join(f'{it:.10g}' for it in run.box)]
            words += ['--start', f'{run.first}f'] if run.first else []
            words += ['--end', f'{run.end}f'] if run.end < math.inf else []
            lines.append(shlex.join([*words, '--csv', f'from-{run.first}.csv']))
        return {
            'timeline': [bars.get(bar) for bar in range(count)],
            'marks': [run.first for run in self._runs],
            'command': '\n'.join(lines),
        }


def _rows(runs: list[Run]) -> Iterator[tuple[int, tuple[Frame, Estimate]]]:
    for run in runs:
        yield from (row for row in run.rows.copy().items() if row[0] < run.end)
