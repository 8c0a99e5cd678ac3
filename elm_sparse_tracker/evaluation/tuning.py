"""Pick the best settings of a sweep, and test their lead on held-out recordings."""

import math
import textwrap
from collections.abc import Mapping

import numpy as np
import yaml
from scipy.special import stdtrit

from elm_sparse_tracker.core.settings import Value
from elm_sparse_tracker.evaluation.results import Results
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec

_CONFIDENCE = 0.95


def pick_winner(results: Results, node_values: Mapping[str, Value]) -> tuple[str, str]:
    """Find the preset or variant with the highest mean AUC, where all have every seed.

    Returns:
        A sentence on its lead, and a parameter file with its settings and `node_values`.

    Raises:
        ValueError: No recording has ground truth and all of its runs.
    """
    specs = [spec for spec in results.specs if spec.config]
    found = {(run.job.recording, run.job.spec, run.job.seed): run.figures for run in results.runs}
    aucs = np.array(
        [
            found.get((recording, spec, seed), {}).get('auc', math.nan)
            for recording in results.names
            for spec in specs
            for seed in results.seeds
        ]
    ).reshape(len(results.names), len(specs), len(results.seeds))
    aucs = aucs[~np.isnan(aucs).any(axis=(1, 2))]
    if not aucs.size:
        raise ValueError('no settings are best: no recording has ground truth and all of its runs')
    means = aucs.mean(axis=(0, 2))
    best = specs[int(np.argmax(means))]
    count = f'{len(aucs)} recording{"s" * (len(aucs) > 1)}'
    lead = _describe_lead(aucs, specs, best)
    verdict = f'Best on {count}: {best.name}, AUC {means.max():.3f}. {lead}'
    values = {**node_values, 'preset': best.base, **best.departures()}
    comment = textwrap.fill(verdict, 100, initial_indent='# ', subsequent_indent='# ')
    text = yaml.safe_dump({'/**': {'ros__parameters': values}}, sort_keys=False)
    return verdict, f'{comment}\n{text}'


def held_out_lead(aucs: np.ndarray) -> tuple[int, float, float]:
    """Pick a spec on every other recording of (recording, spec, seed), and test it on the rest.

    Return its place, its lead there over the best other spec, and the seed noise of that lead.
    """
    pick = int(np.argmax(aucs[::2].mean(axis=(0, 2))))
    others = np.delete(aucs[1::2], pick, axis=1)
    leads = aucs[1::2, pick] - others[:, np.argmax(others.mean(axis=(0, 2)))]
    recordings, seeds = leads.shape
    error = math.sqrt(leads.var(axis=1, ddof=1).mean() / leads.size)
    return pick, float(leads.mean()), error * stdtrit(recordings * (seeds - 1), _CONFIDENCE)


def _describe_lead(aucs: np.ndarray, specs: list[TrackerSpec], best: TrackerSpec) -> str:
    needs = ('a second recording with ground truth', 'a --sweep', '--seeds 2 or more')
    if missing := [need for need, size in zip(needs, aucs.shape, strict=True) if size < 2]:
        return f'Whether its lead exceeds seed noise is unknown without {" and ".join(missing)}.'
    pick, lead, noise = held_out_lead(aucs)
    picked = f'Picked on {len(aucs[::2])} of them'
    if specs[pick] != best:
        return f'{picked}, {specs[pick].name} wins: the lead is not shown to exceed seed noise.'
    return (
        f'{picked}, it leads by {lead:+.4f} on the other {len(aucs[1::2])}, which '
        f'{"exceeds" if lead > noise else "does not exceed"} the seed noise of {noise:.4f}.'
    )
