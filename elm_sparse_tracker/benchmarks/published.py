"""The figures of the 2015 paper's Tables 2, 3, 5 and 6. Its Car11 is called CarDark in OTB."""

import math

_COLUMNS = ('center_error', 'paper', 'svm', 'lssvm', 'sparse_only', 'elm_only', 'l1')
_ROWS = {
    'Car4': (3.54, 0.89, 0.78, 0.76, 0.76, 0.56, 0.84),
    'CarDark': (1.46, 0.85, 0.76, 0.74, 0.69, 0.71, 0.43),
    'Singer1': (4.11, 0.83, 0.65, 0.69, 0.61, 0.54, 0.71),
    'Caviar1': (1.95, 0.82, 0.81, 0.85, 0.54, 0.69, 0.28),
    'Caviar2': (2.34, 0.85, 0.75, 0.73, 0.66, 0.72, 0.79),
    'Occlusion1': (5.95, 0.85, 0.56, 0.51, 0.71, 0.69, 0.87),
    'Occlusion2': (4.32, 0.82, 0.57, 0.53, 0.62, 0.61, 0.67),
    'Mhyang': (3.25, 0.79, 0.71, 0.73, 0.69, 0.75, 0.77),
    'Girl': (3.26, 0.71, 0.54, 0.42, 0.57, 0.63, 0.68),
    'DavidIndoor': (5.41, 0.61, 0.56, 0.59, 0.58, 0.55, 0.45),
    'Dudek': (12.5, 0.69, 0.63, 0.61, 0.57, 0.66, 0.68),
    'Dog1': (3.18, 0.83, 0.74, 0.76, 0.71, 0.73, 0.66),
    'CarScale': (12.3, 0.79, 0.75, 0.71, 0.59, 0.69, 0.44),
    'Boy': (2.33, 0.84, 0.76, 0.73, 0.72, 0.75, 0.74),
}

FRAME_RATES = {'paper': 7, 'svm': 1, 'lssvm': 6, 'sparse_only': 2, 'elm_only': 10, 'l1': 0.6}


def published(sequence: str, column: str) -> float:
    """Return a preset's mean overlap, or the full tracker's 'center_error'; NaN if not given."""
    if sequence not in _ROWS or column not in _COLUMNS:
        return math.nan
    return _ROWS[sequence][_COLUMNS.index(column)]
