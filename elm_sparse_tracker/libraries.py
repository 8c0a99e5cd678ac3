"""Check for an optional library, and say how to install it into the Python that is running."""

import re
import shlex
import sys
import sysconfig
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import numpy as np

_MODULES = {'pyserial': 'serial', 'scikit-learn': 'sklearn'}


def pip_command(*names: str) -> str:
    """Return a command that installs libraries, and keeps the numpy that OpenCV was built for."""
    words = [sys.executable, '-m', 'pip', 'install', *names, f'numpy=={np.__version__}', '-U']
    is_managed = Path(sysconfig.get_path('stdlib'), 'EXTERNALLY-MANAGED').exists()  # PEP 668
    if is_managed and sys.prefix == sys.base_prefix:
        words += ['--user', '--break-system-packages']
    return shlex.join(words)


def require(name: str, oldest: str, purpose: str) -> None:
    """Raise an ImportError that says what to run if a library is missing or older than `oldest`."""
    try:
        found = metadata.version(name) if find_spec(_MODULES.get(name, name)) else ''
    except metadata.PackageNotFoundError:  # a bare copy on the path, whose age cannot be told
        return
    if _numbers(found) < _numbers(oldest):
        instead = f', not {found}' if found else ''
        raise ImportError(
            f'{purpose} needs {name} {oldest} or newer{instead}. Run: {pip_command(name)}'
        )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r'\d+', version)]
