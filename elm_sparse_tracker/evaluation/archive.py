"""Write results as versioned JSON, with all that is needed to repeat them, and open them again."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.evaluation.moments import Moment
from elm_sparse_tracker.evaluation.results import RUN_FIGURES, Results, Run, summarize
from elm_sparse_tracker.evaluation.runs import ROW, Job, Trace
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.recordings import Recording

FORMAT = 'elm_sparse_tracker.evaluation'
VERSION = 1
"""Keys may be added within a version; none is removed or changes its meaning."""

_COLUMNS = {
    'frames': 'frame',
    'times': 'time',
    'stamps_ns': 'stamp',
    'boxes': 'box',
    'scores': 'score',
    'lost': 'lost',
    'doubts': 'doubt',
}
_ROUNDED = ('score', 'doubt')

# What the reader expects, in the notation of `_check`.
# fmt: off
_BOX = [float] * 4
_JOB: dict[str, Any] = {
    **dict.fromkeys(('sequence', 'suite', 'path', 'tracker', 'reason'), str),
    'seed': int, 'topic': (str, None),
}
_MOMENT = {
    **dict.fromkeys(('frame', 'first_frame', 'last_frame'), int),
    'doubt': float, 'reason': str, 'lost': bool, 'causes': {str: int},
    'box': _BOX, 'reference': (_BOX, None), 'view': _BOX, 'size': [int] * 2,
}
_CURVES = {
    'success': [float] * len(metrics.OVERLAP_THRESHOLDS),
    'precision': [float] * len(metrics.ERROR_THRESHOLDS),
    'long_term': [[float] * len(metrics.SCORE_THRESHOLDS)] * 2,
    'score_counts': [[int] * (len(metrics.SCORE_BINS) - 1)] * 2,
}
_RUN = {
    **_JOB,
    **dict.fromkeys([*RUN_FIGURES, 'start_time'], (float, None)),
    'truth': (str, None), 'absent_frames': int, 'warnings': [str],
    'curves': _CURVES, 'moments': [_MOMENT], 'frames': [int], 'stamps_ns': [int],
    'times': [float], 'boxes': [_BOX], 'scores': [float], 'lost': [bool], 'doubts': [float],
}
_DOCUMENT = {
    'libraries': {str: (str, None)}, 'machine': str, 'seeds': [int], 'interrupted': bool,
    'trackers': {str: {'base': str, 'settings': (dict, None)}}, 'warnings': [str],
    'runs': [_RUN], 'failures': [_JOB],
}
_TYPE_NAMES = {
    dict: 'an object', list: 'a list', str: 'text', bool: 'true or false',
    int: 'a whole number', float: 'a number',
}
# fmt: on


def to_json(results: Results) -> Iterator[str]:
    """Yield the document a run at a time, with null for unknown figures."""
    head = {
        'format': FORMAT,
        'version': VERSION,
        'libraries': results.libraries,
        'machine': results.machine,
        'seeds': list(results.seeds),
        'interrupted': results.interrupted,
        'trackers': {
            spec.name: {'base': spec.base, 'settings': spec.config and spec.config.values()}
            for spec in results.specs
        }
        | results.stored_settings,
        'suites': _summaries(results.by_suite()),
        'sequences': _summaries(results.by_recording()),
        'warnings': results.warnings(),
        'failures': [_job(results, job) | {'reason': why} for job, why in results.failures],
    }
    yield json.dumps(head, allow_nan=False).removesuffix('}') + ', "runs": ['
    for place, run in enumerate(results.runs):
        yield ', ' * bool(place) + json.dumps(_run(results, run), allow_nan=False)
    yield ']}\n'


def _summaries(groups: dict[str, list[Run]]) -> dict[str, Any]:
    return {
        name: {tracker: _known(summary) for tracker, summary in summarize(runs).items()}
        for name, runs in groups.items()
    }


def _known(figures: Mapping[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in figures.items()}


def _job(results: Results, job: Job) -> dict[str, Any]:
    return results.describe(job) | {'topic': job.recording.topic}


def _run(results: Results, run: Run) -> dict[str, Any]:
    trace = run.trace()
    columns = {
        key: trace.rows[name].round(6) if name in _ROUNDED else trace.rows[name]
        for key, name in _COLUMNS.items()
    }
    return {
        **_job(results, run.job),
        'truth': trace.truth_name,
        **_known(run.figures | {'start_time': trace.start_time}),
        'absent_frames': run.absent_frames,
        'warnings': run.warnings,
        'curves': {kind: curve.tolist() for kind, curve in run.curves.items()},
        'moments': [
            {key: value for key, value in vars(moment).items() if key != 'jpeg'}
            for moment in trace.moments
        ],
        **{key: column.tolist() for key, column in columns.items() if not np.isnan(column).any()},
    }


def read_json(path: Path) -> Results:
    """Open the JSON of any release, or raise ValueError. A figure that it lacks is NaN."""
    try:
        document = json.loads(path.read_bytes())
        _check(document, dict, '')
        if document['format'] != FORMAT or document['version'] != VERSION:
            raise ValueError(f'it is version {document["version"]!r} of {document["format"]}')
        _check(document, _DOCUMENT, '')
        return _read_results(document)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f'it lacks {error}' if isinstance(error, KeyError) else error
        raise ValueError(f'{path} is no evaluation JSON of version {VERSION}: {cause}') from None


def _check(value: Any, kind: Any, place: str) -> None:
    """Raise ValueError, with the place in the document, unless a value is of a kind.

    A kind is a type; `(kind, None)` if it may be null; `[kind]` for a list of any length, or
    `[kind] * n`; `{key: kind}` for an object, whose keys may be missing; or `{str: kind}`.
    """
    if isinstance(kind, tuple):
        if value is None:
            return
        kind = kind[0]
    wanted, name = kind if isinstance(kind, type) else type(kind), place[1:] or 'the file'
    if type(value) is not wanted and (type(value), wanted) != (int, float):
        raise ValueError(f'{name} must be {_TYPE_NAMES[wanted]}, not {json.dumps(value):.40}')
    if wanted in (int, float) and not abs(value) < 2**63:
        raise ValueError(f'{name} is out of range')
    if isinstance(kind, list):
        if 1 < len(kind) != len(value):
            raise ValueError(f'{name} must have {len(kind)} items, not {len(value)}')
        for index, item in enumerate(value):
            _check(item, kind[0], f'{place}[{index}]')
    elif isinstance(kind, dict):
        for key, item in value.items():
            if own := kind.get(key, kind.get(str)):
                _check(item, own, f'{place}.{key}')


def _read_results(document: dict[str, Any]) -> Results:
    if not document['seeds']:
        raise ValueError('seeds is empty')
    specs = {}
    for name, tracker in document['trackers'].items():
        base, values = tracker['base'], tracker['settings']
        config = TrackerConfig.preset(base) if values else None
        for setting in (values or {}).items():
            with suppress(ValueError):  # An earlier release had other settings.
                config = config and config.with_values(dict([setting]))
        specs[name] = TrackerSpec(name, base, config)

    def job(entry: dict[str, Any]) -> Job:
        if entry['tracker'] not in specs:
            raise ValueError(f'the tracker {entry["tracker"]!r} is not among the trackers')
        place = {'topic': entry.get('topic'), 'suite': entry.get('suite', '')}
        name = entry.get('sequence', '')
        recording = Recording(Path(entry['path']), **place, stored_name=name)
        return Job(recording, specs[entry['tracker']], entry.get('seed', document['seeds'][0]))

    return Results(
        list(specs.values()),
        document['seeds'],
        [_read_run(job(entry), entry, document['warnings']) for entry in document['runs']],
        [(job(entry), entry['reason']) for entry in document['failures']],
        document['interrupted'],
        libraries=document['libraries'],
        machine=document['machine'],
        stored_settings=document['trackers'],
    )


def _read_run(job: Job, entry: dict[str, Any], all_warnings: list[str]) -> Run:
    rows = np.zeros(len(entry['frames']), ROW)
    if not len(rows):
        raise ValueError(f'a run on {entry["sequence"]} has no frames')
    rows['truth'] = math.nan
    for key, name in _COLUMNS.items():
        if (count := len(entry.get(key, rows))) != len(rows):
            raise ValueError(
                f'a run on {entry["sequence"]} has {len(rows)} frames, but {count} {key}'
            )
        rows[name] = entry.get(key, math.nan) if rows[name].dtype == float else entry.get(key, 0)
    moments = [
        Moment(**{key: it[key] for key in _MOMENT if key in it}) for it in entry.get('moments', [])
    ]
    start_time = entry.get('start_time', None if rows['frame'][0] else 0)
    start_time = math.nan if start_time is None else float(start_time)
    trace = Trace(rows, moments=moments, truth_name=entry['truth'], start_time=start_time)
    prefix = f'{entry["sequence"]}: '
    own = [text.removeprefix(prefix) for text in all_warnings if text.startswith(prefix)]
    figures = {name: entry.get(name) for name in RUN_FIGURES}
    return Run(
        job,
        len(rows),
        entry['absent_frames'],
        {name: math.nan if value is None else float(value) for name, value in figures.items()},
        {kind: np.array(it) for kind, it in entry.get('curves', {}).items() if kind in _CURVES},
        trace.worst_moment,
        entry.get('warnings', own),
        lambda: trace,
    )
