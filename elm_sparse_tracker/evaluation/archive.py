"""Results as versioned JSON, with all that is needed to repeat them."""

from __future__ import annotations

import dataclasses
import importlib.metadata
import json
import math
import platform
from typing import Any

import cv2
import numpy as np
import scipy

from elm_sparse_tracker.evaluation.results import Results, Summary, summarize
from elm_sparse_tracker.evaluation.runs import Run

FORMAT = 'elm_sparse_tracker.evaluation'
VERSION = 1
"""Keys may be added within a version; none is removed or changes its meaning."""

_RUN_FIGURES = (
    'auc',
    'overlap',
    'precision',
    'center_error',
    'false_boxes',
    'held',
    'f_score',
    'lost_share',
    'absent_flagged',
    'milliseconds',
)


def installed_version(package: str) -> str | None:
    """Return a distribution's version, or None if it is not installed."""
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def library_versions() -> dict[str, str | None]:
    """Name the software that the results depend on."""
    return {
        'elm_sparse_tracker': installed_version('elm_sparse_tracker'),
        'python': platform.python_version(),
        'numpy': np.__version__,
        'scipy': scipy.__version__,
        'opencv': cv2.__version__,
        'rosbags': installed_version('rosbags'),
        'scikit-learn': installed_version('scikit-learn'),
    }


def to_json(results: Results) -> str:
    """Serialize results, with null for unknown figures."""
    document = {
        'format': FORMAT,
        'version': VERSION,
        'libraries': library_versions(),
        'machine': platform.machine(),
        'seeds': list(results.seeds),
        'interrupted': results.interrupted,
        'trackers': {
            contender.name: {
                'base': contender.base,
                'settings': contender.config.values() if contender.config else None,
            }
            for contender in results.contenders
        },
        'suites': _summaries(results.by_suite()),
        'sequences': _summaries(results.by_recording()),
        'warnings': results.warnings(),
        'failures': [
            {'path': str(job.recording.path), 'tracker': job.contender.name, 'reason': reason}
            for job, reason in results.failures
        ],
        'runs': [_run(name, run) for name, runs in results.by_recording().items() for run in runs],
    }
    return json.dumps(document, allow_nan=False) + '\n'


def _summaries(groups: dict[str, list[Run]]) -> dict[str, Any]:
    return {
        name: {tracker: _figures(summary) for tracker, summary in summarize(runs).items()}
        for name, runs in groups.items()
    }


def _figures(summary: Summary) -> dict[str, float | None]:
    figures = dataclasses.asdict(summary)
    return {name: None if math.isnan(value) else value for name, value in figures.items()}


def _run(name: str, run: Run) -> dict[str, Any]:
    recording = run.job.recording
    figures = _figures(Summary.of([run]))
    return {
        'sequence': name,
        'suite': recording.suite,
        'path': str(recording.path),
        'topic': recording.topic,
        'truth': run.truth_name,
        'tracker': run.job.contender.name,
        'seed': run.job.seed,
        **{figure: figures[figure] for figure in _RUN_FIGURES},
        'absent_frames': int(run.absent.sum()),
        'frames': run.frames.tolist(),
        'boxes': run.boxes.tolist(),
        'scores': run.scores.round(6).tolist(),
        'lost': run.lost.tolist(),
    }
