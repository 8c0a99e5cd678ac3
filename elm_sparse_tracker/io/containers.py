"""What a video's container knows and OpenCV does not tell, or tells wrongly in some versions.

OpenCV's frame count is a guess from the duration, so it cannot show that a file is cut off; it
passes over damage in silence; and its rotation has the wrong sign in 4.6 and knows no mirror.
"""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

_MP4_STARTS = (b'ftyp', b'moov', b'mdat', b'wide', b'free', b'skip')
_MATROSKA_MAGIC = b'\x1a\x45\xdf\xa3'
_MATROSKA_PARENTS = (b'\x18\x53\x80\x67', b'\x1f\x43\xb6\x75')  # Segment, Cluster
_TS_START, _TS_PACKET_BYTES = b'G', 188
_HEADER_BYTES = 2**16
_MOST_BYTES = 2**26


@dataclass
class Container:
    """The facts about an MP4, QuickTime, Matroska, AVI, MJPEG or MPEG-TS file."""

    is_known: bool = True
    """Whether the file starts as one of these does."""
    is_cut_off: bool = False
    is_damaged: bool = False
    """Whether frames were lost that only their times can tell of."""
    findable: list[bool] = field(default_factory=list)
    """For each frame of a format without times, whether its start is still there."""
    matrix: tuple[int, ...] | None = None
    """The signs of a, b, c, d, where a viewer shows pixel (x, y) at (a x + c y, b x + d y)."""
    is_av1: bool = False


class _File:
    """A file that is sliced like bytes, without being held in memory."""

    def __init__(self, file: BinaryIO) -> None:
        self._descriptor = file.fileno()
        self._size = os.fstat(self._descriptor).st_size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._size)
        return os.pread(self._descriptor, min(max(0, stop - start), _MOST_BYTES), start)


def read_container(path: Path) -> Container:
    """Read a file's structure, as far as it makes sense."""
    container = Container()
    with path.open('rb') as file, suppress(LookupError, struct.error):
        data = _File(file)
        if data[4:8] in _MP4_STARTS:
            _read_mp4(data, container)
        elif data[:4] == _MATROSKA_MAGIC:
            _read_matroska(data, container)
        elif data[:4] == b'RIFF':
            _read_avi(data, container)
        elif data[:3] == b'\xff\xd8\xff':
            _read_mjpeg(data, container)
        elif data[: 3 * _TS_PACKET_BYTES][::_TS_PACKET_BYTES] == _TS_START * 3:
            blocks = iter(lambda: file.read(1024 * _TS_PACKET_BYTES), b'')
            container.is_damaged = any(each[::_TS_PACKET_BYTES].strip(_TS_START) for each in blocks)
        else:
            container.is_known = False
    return container


def _read_mp4(data: _File, container: Container) -> None:
    def boxes(start: int, end: int) -> Iterator[tuple[bytes, slice]]:
        while start + 8 <= min(end, len(data)):
            (size, name), header = struct.unpack('>I4s', data[start : start + 8]), 8
            if size == 1:
                size, header = int.from_bytes(data[start + 8 : start + 16], 'big'), 16
            size = max(size or end - start, header)
            yield name, slice(start + header, start + size)
            start += size

    def inside(box: slice) -> dict[bytes, slice]:
        return dict(boxes(box.start, box.stop))

    top = list(boxes(0, len(data)))
    # Some cameras append a trailer that is no box.
    container.is_cut_off = top[-1][1].stop > len(data) and top[-1][0] in (b'mdat', b'moof', b'moov')
    movie = dict(top)[b'moov']
    for track in (inside(box) for name, box in boxes(movie.start, movie.stop) if name == b'trak'):
        media = inside(track[b'mdia'])
        if data[media[b'hdlr']][8:12] == b'vide':
            a, b, _, c, d = struct.unpack_from('>5i', data[track[b'tkhd']], -44)
            largest = max(map(abs, (a, b, c, d))) or 1
            container.matrix = tuple(round(value / largest) for value in (a, b, c, d))
            container.is_av1 = b'av01' in data[inside(inside(media[b'minf'])[b'stbl'])[b'stsd']]
            return


def _read_matroska(data: _File, container: Container) -> None:
    container.is_av1 = b'V_AV1' in data[:_HEADER_BYTES]
    place, end = 0, len(data)
    while place < end:
        # An element's id and its size each show their length by their leading zeros.
        id_end = place + 9 - data[place : place + 1][0].bit_length()
        if id_end > place + 4:
            container.is_damaged = True
            return
        length = 9 - data[id_end : id_end + 1][0].bit_length()
        unknown = 2 ** (7 * length) - 1  # the size of what was written as a stream
        size = int.from_bytes(data[id_end : id_end + length], 'big') & unknown
        name, place = data[place:id_end], id_end + length
        container.is_cut_off |= size != unknown and place + size > len(data)
        if name == _MATROSKA_PARENTS[0] and size:
            end = min(end, place + size)
        place += 0 if name in _MATROSKA_PARENTS else size


def _read_avi(data: _File, container: Container) -> None:
    chunks: dict[bytes, slice] = {}
    place = 0
    while place + 12 <= len(data):
        name, size, kind = struct.unpack('<4sI4s', data[place : place + 12])
        if name == b'RIFF':  # What was written as a stream has the largest size, for unknown.
            container.is_cut_off |= len(data) - place < size < 0xFFFFFFFF
            size = 4
        chunks.setdefault(kind if name == b'LIST' else name, slice(place + 8, place + 8 + size))
        place += 8 + size + size % 2
        if not name.strip(b'\0'):
            break
    index = list(struct.iter_unpack('<4sIII', data[chunks[b'idx1']]))
    # Offsets count from the list of frames or, in some files, from the start of the file.
    base = 0 if index[0][2] > chunks[b'movi'].start else chunks[b'movi'].start
    frames = [entry for entry in index if entry[0][2:] in (b'dc', b'db') and entry[3]]
    container.findable = [
        data[base + offset : base + offset + 4] == name
        for name, _, offset, _ in frames
        if name == frames[0][0]
    ]


def _read_mjpeg(data: _File, container: Container) -> None:
    """Pair the starts and ends of JPEG images, which may have thumbnails inside."""
    depth = 0
    for place in range(0, len(data), _HEADER_BYTES):
        block = data[place : place + _HEADER_BYTES + 1]
        for marker in re.findall(b'\xff[\xd8\xd9]', block):
            if marker == b'\xff\xd8':
                container.findable += [True] * (depth == 0)
                depth += 1
            elif depth:
                depth -= 1
            else:
                container.findable.append(False)
