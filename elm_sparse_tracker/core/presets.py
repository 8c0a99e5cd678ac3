"""The named choices of stages and values. A setting that a preset leaves out is the paper's."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import Value, setting


@dataclass(frozen=True)
class StageSettings:
    """Which object does each job."""

    # fmt: off
    filter: str = setting('elm', choices=('dense_elm', 'elm', 'svm', 'lssvm', 'none'),
        doc='What discards candidates: dense_elm in windows; elm, svm or lssvm among particles; '
        'or none, which keeps every particle.')
    chooser: str = setting('least_error', choices=('least_error', 'contrast', 'confidence'),
        doc='What picks a particle: its sparse error, its contrast with background templates, or '
        "the filter's confidence alone.")
    dictionary: str = setting('recent', choices=('recent', 'learned'),
        doc='The templates: recent results, or a dictionary learned online.')
    network: str = setting('none', choices=('none', 'nanotrack'),
        doc="A pretrained network that measures a box of its own beside dense_elm's.")


@dataclass(frozen=True)
class Preset:
    """A tracker that can be asked for by name."""

    description: str
    values: dict[str, Value]


_DEFAULT: dict[str, Value] = {
    'stages.filter': 'dense_elm',
    'camera.follow_light': True,
    'camera.follow_zoom': True,
    'patches.kind': 'channels',
    'patches.size': 15,
    'patches.blocks': 3,
    'patches.contrast_floor': 10.0,
    'patches.margin': 1.3,
    'patches.focus': 3.2,
    'patches.blur': 0.4,
    'sparse.sparsity': 0.06,
    'sparse.iterations': 3,
    'templates.count': 7,
    'templates.permanent': 2,
    'templates.alike_within': 0.0,
    'sparse.manifold': 0.2,
    'templates.interval': 12,
}

_HYBRID: dict[str, Value] = {
    'stages.network': 'nanotrack',
    # The network gives the place and the shape of a target that changed, as an upright box.
    'dense.colour_weight': 0.6,
    'dense.first_share': 0.2,
    'dense.recent_rate': 0.08,
    'dense.familiar_above': 0.6,
    'colours.outline_weight': 0.2,
    'fusion.outline_gain': 0.8,
    'fusion.position_feedback': 1.0,
    'fusion.size_feedback': 0.4,
    'fusion.aspect_spring': 0.0,
    'refine.angle_damping': 0.5,
    'refine.scale_damping': 0.02,
}

PRESETS = {
    'default': Preset(
        'For robots: a dense ELM, a sparse refinement, and a search when the target is lost.',
        _DEFAULT,
    ),
    'paper': Preset('The published tracker of Wang et al. (2015).', {}),
    'hybrid': Preset(
        'default with a small pretrained network, for targets that turn, bend or move fast. '
        'Needs onnxruntime and `elm-tracker weights`.',
        _DEFAULT | _HYBRID,
    ),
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
