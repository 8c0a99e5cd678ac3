"""Find the table of boxes in a text file, and tell what each of its columns holds."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.tables import Table, is_missing, is_mostly_numbers, is_number

RECTANGLE = ('x', 'y', 'w', 'h')
POLYGON = ('x1', 'y1', 'x2', 'y2', 'x3', 'y3', 'x4', 'y4')
MOT = ('frame', 'id', *RECTANGLE)
MAX_COORDINATE = 1e6

_CORNERS, _CENTERED = POLYGON[:4], ('cx', 'cy', 'w', 'h')
# A plain x and y come last, because beside other names they may be a place in the world.
_SHAPES = (POLYGON, _CORNERS, ('x1', 'y1', 'w', 'h'), _CENTERED, RECTANGLE, ('x', 'y', 'x2', 'y2'))
_PATTERNS = {
    'frame': '(frames?|fr)(id|idx|index|number|num|no|nr)?',
    'index': 'index|idx|f|n|no|nr',
    'id': '(track|target|object|obj|person)(id)?|id|identity',
    'stamp': 'stamp|time|timestamp',
    'w': 'w|width|sizex',
    'h': 'h|height|sizey',
    'x1': 'x1|xmin|minx|left|xleft|xtl|tlx|topleftx|xtopleft',
    'y1': 'y1|ymin|miny|top|ytop|ytl|tly|toplefty|ytopleft',
    'x2': 'x2|xmax|maxx|right|xright|xbr|brx|bottomrightx|xbottomright',
    'y2': 'y2|ymax|maxy|bottom|ybottom|ybr|bry|bottomrighty|ybottomright',
    'cx': '(c|center|centre|mid)x|x(c|center|centre|mid)',
    'cy': '(c|center|centre|mid)y|y(c|center|centre|mid)',
    'lost': '(is)?(lost|absent|outside|outofview)',
    'present': '(is)?(present|visible|exists?)',
    'score': '(det|detection)?(score|conf|confidence|prob|probability)|flag|notignored',
    'class': '(class|cls|label|category)(id|name)?',
}
_FILLERS = re.compile(r'b?box|bb|roi|gt|px|pix|pixels?|in|s|sec|seconds|[mun]s')
_PACKED_NAMES = re.compile(r'xyxy|c[xy]wh|ltrb|ltwh|tlbr|tlwh|yxyx', re.IGNORECASE)
_UNITS = {'ms': 10**6, 'us': 10**3, 'μs': 10**3, 'ns': 1}
_TIMES = ('stamp', 'start')
KNOWN_NAMES = (
    'the box is x,y,w,h (or left,top,width,height), or x1,y1,x2,y2 (or xmin,ymin,xmax,ymax, '
    'xtl,ytl,xbr,ybr or x0,y0,x1,y1), or cx,cy,w,h (or xc,yc,w,h), and other columns are frame, '
    'stamp, id, score, class and lost'
)


class BoxTable(Table):
    """A table with a box in each row. Titles above it, comments and empty rows are left out.

    Args:
        path: The file.
        guess_names: Names the columns of a table without a header, given its rows.
        patterns: More names of columns, each with a regular expression for its headings.
    """

    def __init__(
        self,
        path: Path,
        guess_names: Callable[[Iterator[list[str]]], Sequence[str]],
        patterns: Mapping[str, str] | None = None,
    ) -> None:
        self.path, self.line, self.has_header = path, 0, False
        self._patterns = {**(patterns or {}), **_PATTERNS}
        self._time_unit_ns = 10**9
        with self.naming_errors():
            super().__init__(path)
            self._find_start(guess_names)
            self.shape = next(shape for shape in _SHAPES if set(shape) <= set(self.names))
        self.coordinate_columns = list(map(self.names.index, self.shape))
        self.is_track_csv = {'frame', 'stamp', 'angle', 'score'} <= set(self.names)

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Put the file's name, and the line that is being read, before a ValueError."""
        try:
            yield
        except ValueError as error:
            line = f'line {self.line}: ' if self.line and not str(error).startswith('line') else ''
            raise ValueError(f'{self.path}: {line}{error}') from None

    def records(self) -> Iterator[dict[str, str]]:
        """Yield each row's cells by name, and keep `line` current. A row of NaN gives {}."""
        needed = 1 + max(self.coordinate_columns)
        for line, cells in self._body():
            self.line = line
            if all(map(is_missing, cells)):
                yield {}
            elif len(cells) < needed or any(cells[len(self.names) :]):
                raise ValueError(f'{len(cells)} columns; expected {",".join(self.names)}')
            else:
                yield dict(itertools.zip_longest(self.names, cells, fillvalue=''))
        self.line = 0

    def is_absent(self, cells: Mapping[str, str]) -> bool:
        """Tell whether a row's flags say that its target is out of sight."""
        return self.number(cells.get('lost', '0')) > 0 or not self.number(cells.get('present', '1'))

    def box(self, cells: Mapping[str, str], is_checked: bool = True) -> Box:
        """Return a row's upright x, y, w, h, as the file counts pixels. Missing values are NaN."""
        values = [self.number(cells[name]) for name in self.shape]
        if is_checked and any(abs(value) > MAX_COORDINATE for value in values):
            raise ValueError(f'a coordinate is beyond {MAX_COORDINATE:.0f} pixels')
        if is_checked and 0 < sum(map(math.isnan, values)) < len(values):
            raise ValueError('part of the box is missing')
        x, y, width, height = values[:4]
        if 'x2' in self.shape and not math.isnan(sum(values)):
            x, y = min(values[::2]), min(values[1::2])
            width, height = max(values[::2]) - x, max(values[1::2]) - y
        elif self.shape == _CENTERED:
            x, y = x - width / 2, y - height / 2
        return x, y, width, height

    def whole_number(self, name: str, cell: str) -> int:
        """Read a frame number or an id, or raise ValueError."""
        if not (value := self.number(cell)).is_integer() or abs(value) > 2**53:
            raise ValueError(f'the {name} must be a whole number, not {cell[:40]!r}')
        return int(value)

    def nanoseconds(self, cell: str) -> int:
        """Read a time exactly, or raise ValueError. It is in seconds unless its heading says ms."""
        value = Decimal(self.plain_number(cell)) * self._time_unit_ns
        if not (value.is_finite() and abs(value) < 2**63):
            raise ValueError(f'{cell[:40]!r} is not a time in seconds')
        return round(value)

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        for line, cells, _ in self.rows():
            if line >= self._first_line and not self._is_comment(cells):
                yield line, cells

    def _is_comment(self, cells: list[str]) -> bool:
        is_name = 'recording' in self._patterns and is_number(cells[-1]) and len(cells) > 5
        return cells[0].startswith(('#', '```')) and not is_missing(cells[0]) and not is_name

    def _find_start(self, guess_names: Callable[[Iterator[list[str]]], Sequence[str]]) -> None:
        """Go to the header, or else to the first row of numbers."""
        titles: list[tuple[int, list[str], bool, list[str]]] = []
        first_blank = 0
        for line, cells, by_spaces in self.rows():
            self.line = line
            is_numbered = list(filter(None, cells)) == list('0123')  # as pandas names columns
            if is_mostly_numbers(cells) and not self._is_comment(cells) and not is_numbered:
                break
            if all(map(is_missing, cells)):  # A lone NaN is a frame, though it shows no columns.
                first_blank = first_blank or self.line
                continue
            names = self._names_in(cells)
            if shape := next((shape for shape in _SHAPES if set(shape) <= set(names)), None):
                used = (*shape, 'frame', 'recording', 'start')
                if repeated := [name for name in used if names.count(name) > 1]:
                    raise ValueError(f'two columns are called {repeated[0]}')
                self.names, self.has_header, self._first_line = names, True, self.line + 1
                times = (cell for cell, name in zip(cells, names, strict=True) if name in _TIMES)
                unit = re.search(r'(?<![a-z])[muμn]s\b', next(times, '').lower())
                self._time_unit_ns = _UNITS[unit[0]] if unit else 10**9
                return
            titles = [*titles[-9:], (self.line, cells, by_spaces, names)]
        else:
            cells, by_spaces = [], False
        first_row = self.line
        for line, title, title_by_spaces, names in titles:
            known = sum(name in (*self._patterns, 'x', 'y') for name in names)
            width = len(list(filter(None, title)))
            is_aligned = width == len(list(filter(None, cells))) and title_by_spaces == by_spaces
            has_names = 2 * known >= max(width, 4) or _PACKED_NAMES.search(' '.join(title))
            if has_names or (is_aligned and not self._is_comment(title)):
                self.line = line
                raise ValueError(
                    f'the columns {",".join(title)[:200]!r} are not understood: {KNOWN_NAMES}. '
                    'If this line is a title, remove it'
                )
        self.line = first_row if cells else 0
        if not cells:
            raise ValueError('no row of boxes was found')
        self._first_line = first_blank or first_row
        self.names = list(guess_names(row for line, row in self._body() if line >= first_row))

    def _names_in(self, headings: list[str]) -> list[str]:
        names = []
        for heading in headings:
            words = re.findall(r'[a-z\d%]+', re.sub('^bb(ox)?', '', heading.lower()))
            word = ''.join(word for word in words if not _FILLERS.fullmatch(word)) or ''.join(words)
            found = (name for name, it in self._patterns.items() if re.fullmatch(it, word))
            names.append(next(found, word))
        if 'x0' in names and 'y0' in names:  # The corners are numbered from 0.
            shifted = {f'{name[0]}{int(name[1]) - 1}': name for name in POLYGON}
            names = [shifted.get(name, name) for name in names]
        if names[-3:] == ['x', 'y', 'z'] and len(names) > 6:  # MOTChallenge's place in the world
            names[-3:] = ['', '', '']
        if not {'frame', *_TIMES} & set(names):
            names = ['frame' if name == 'index' else name for name in names]
        return names
