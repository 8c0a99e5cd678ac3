"""The named choices of stages and values. A setting that a preset leaves out is the paper's."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import Value, setting


@dataclass(frozen=True)
class StageSettings:
    """Which object does each job."""

    filter: str = setting(
        'elm',
        'What discards candidates: elm, svm or lssvm among particles, or none.',
        choices=('elm', 'svm', 'lssvm', 'none'),
    )
    chooser: str = setting(
        'least_error',
        'What picks the result: the least sparse error, the contrast with background templates, '
        "or the filter's confidence alone.",
        choices=('least_error', 'contrast', 'confidence'),
    )
    dictionary: str = setting(
        'recent',
        'The templates: recent results, or a dictionary learned online.',
        choices=('recent', 'learned'),
    )


@dataclass(frozen=True)
class Preset:
    """A tracker that can be asked for by name."""

    description: str
    values: dict[str, Value]


PRESETS = {
    'default': Preset('The published tracker.', {}),
    'paper': Preset('The published tracker of Wang et al. (2015).', {}),
    'elm_only': Preset(
        "Tracker2 of section 5.4.2: the ELM's most confident particle.",
        {'stages.chooser': 'confidence'},
    ),
    'sparse_only': Preset(
        'Tracker1 of section 5.4.2: no filter, and a nearest-neighbour Laplacian.',
        {'stages.filter': 'none', 'sparse.graph': 'neighbours'},
    ),
    'l1': Preset(
        'The L1 tracker of section 2.2: no filter and no Laplacian, solved to convergence.',
        {
            'stages.filter': 'none',
            'sparse.graph': 'none',
            # Without a Laplacian, the Huber form has the same minimum as (7).
            'sparse.coder': 'huber',
            'sparse.iterations': 500,
            'sparse.tolerance': 1e-3,
        },
    ),
    'svm': Preset(
        'Section 5.4.1: an SVM in place of the ELM. Needs scikit-learn.', {'stages.filter': 'svm'}
    ),
    'lssvm': Preset('Section 5.4.1: an LS-SVM in place of the ELM.', {'stages.filter': 'lssvm'}),
    'onndl': Preset(
        'Online robust non-negative dictionary learning (ICCV 2013).',
        {
            'stages.filter': 'none',
            'stages.chooser': 'contrast',
            'stages.dictionary': 'learned',
            'particles.count': 400,
            'patches.kind': 'raw',
            'patches.margin': 1.0,
            'sparse.coder': 'multiplicative',
            'sparse.graph': 'none',
            'sparse.sparsity': 0.02,
            'sparse.iterations': 20,
        },
    ),
}
