"""The one definition of a setting: its default, bounds, meaning and symbol."""

import dataclasses
import difflib
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

Value = bool | int | float | str
_V = TypeVar('_V', bool, int, float, str)

_BOOLEAN_WORDS = {'true': True, 'false': False, 'yes': True, 'no': False, '1': True, '0': False}


@dataclass(frozen=True)
class Setting:
    """A named value with a range. Checks, ROS descriptors and the docs are all made from it."""

    name: str
    default: Value
    description: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    symbol: str = ''
    live: bool = False
    """Whether a change applies to the current target, rather than from the next one."""
    basic: bool = False
    """Whether it is one of the few that a user is likely to change."""

    def __post_init__(self) -> None:
        if self.kind in (int, float) and (self.low is None or self.high is None):
            raise TypeError(f'a number needs both bounds: {self.name or self.default}')

    @property
    def kind(self) -> type:
        """The type of the values: bool, int, float or str."""
        return type(self.default)

    @property
    def allowed(self) -> str:
        """The range in words, as in 'an integer from 1 to 100'."""
        if self.kind is bool:
            return 'true or false'
        if self.kind is str:
            return f'one of {", ".join(self.choices)}' if self.choices else 'text'
        noun = 'an integer' if self.kind is int else 'a number'
        return f'{noun} from {self.low} to {self.high}'

    def check(self, value: object) -> Value:
        """Return ``value`` in this setting's type, or raise ValueError with the name and range."""
        if not self._accepts(value):
            raise ValueError(f'{self.name} must be {self.allowed}, not {value!r}')
        return cast(Value, self.kind(value))

    def parse(self, text: str) -> Value:
        """Read and check a value typed on a command line."""
        try:
            value = _BOOLEAN_WORDS[text.lower()] if self.kind is bool else self.kind(text)
        except (KeyError, ValueError):
            value = text
        return self.check(value)

    def _accepts(self, value: Any) -> bool:
        if self.kind is bool:
            return isinstance(value, bool)
        if self.kind is str:
            return isinstance(value, str) and (not self.choices or value in self.choices)
        family = numbers.Integral if self.kind is int else numbers.Real
        if isinstance(value, bool) or not isinstance(value, family):
            return False
        return bool(self.low <= cast(Any, value) <= self.high)


def setting(
    default: _V,
    low: float | None = None,
    high: float | None = None,
    *,
    doc: str,
    choices: tuple[str, ...] = (),
    symbol: str = '',
    live: bool = False,
    basic: bool = False,
) -> _V:
    """Declare a field of a frozen settings dataclass, described by ``doc``."""
    definition = Setting('', default, doc, low, high, choices, symbol, live, basic)
    return dataclasses.field(default=default, metadata={'setting': definition})


def settings_of(group: type, prefix: str = '') -> dict[str, Setting]:
    """List the settings that a dataclass declares, by their names after ``prefix``."""
    return {
        prefix + it.name: dataclasses.replace(it.metadata['setting'], name=prefix + it.name)
        for it in dataclasses.fields(group)
    }


def suggestion(name: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """Return the end of a message that offers the nearest known name, or '' if none is near."""
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=likeness)
    return f'; did you mean {nearest[0]}?' if nearest else ''
