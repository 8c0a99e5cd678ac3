"""Compiled forms of the hot loops. Their numpy forms, marked ``@kernel``, are the definitions.

The C++ in this folder is built when the package is installed. Where that was not possible, or with
ELM_TRACKER_KERNELS=numpy in the environment, the numpy forms run. The two differ by rounding.
"""

import importlib
import importlib.util
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Function = TypeVar('_Function', bound=Callable[..., Any])
_EXTENSION = f'{__name__}._compiled'
_WANTED = os.environ.get('ELM_TRACKER_KERNELS') != 'numpy'

KIND = 'compiled' if _WANTED and importlib.util.find_spec(_EXTENSION) else 'numpy'
"""Which forms run."""

NUMPY_FORMS: dict[str, Callable[..., Any]] = {}
"""The definition of each kernel, by its name."""


def kernel(numpy_form: _Function) -> _Function:
    """Replace a function by its compiled form, if this processor has one. It takes no keywords."""
    NUMPY_FORMS[numpy_form.__name__] = numpy_form
    if KIND == 'numpy':
        return numpy_form
    extension = importlib.import_module(_EXTENSION)
    return cast(_Function, getattr(extension, numpy_form.__name__, numpy_form))
