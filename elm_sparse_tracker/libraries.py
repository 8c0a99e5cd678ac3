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


def pip_command(name: str) -> str:
    """Return the command of docs/install.md that installs one library and leaves numpy as it is.

    A system's OpenCV and cv_bridge are compiled against its numpy, and fail with another.
    """
    # onnxruntime asks for a newer numpy than Humble's, but runs on it and needs nothing else.
    keep_numpy = '--no-deps' if name == 'onnxruntime' else f'numpy=={np.__version__}'
    words = [sys.executable, '-m', 'pip', 'install', name, keep_numpy, '--upgrade']
    if sys.prefix == sys.base_prefix:
        words.append('--user')
        if Path(sysconfig.get_path('stdlib'), 'EXTERNALLY-MANAGED').exists():  # PEP 668
            words.append('--break-system-packages')
    return shlex.join(words)


def installed_version(name: str) -> str | None:
    """Return a distribution's version, or None if it is not installed."""
    return next((it.version for it in metadata.distributions(name=name)), None)


def require(name: str, oldest: str, purpose: str) -> None:
    """Check for an optional library.

    Args:
        name: Its name on PyPI.
        oldest: The oldest version that will do.
        purpose: What needs it, as the subject of a sentence.

    Raises:
        ImportError: If it is missing or too old. The message says what to run.
    """
    found = installed_version(name) if find_spec(_MODULES.get(name, name)) else ''
    # A bare copy on the path has no version to judge.
    if found is not None and _numbers(found) < _numbers(oldest):
        instead = f', not {found}' if found else ''
        raise ImportError(
            f'{purpose} needs {name} {oldest} or newer{instead}. Run: {pip_command(name)}'
        )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r'\d+', version)]
