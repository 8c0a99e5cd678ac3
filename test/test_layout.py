"""Imports run one way: ros and cli -> evaluation -> io -> core."""

import ast
import sys
from pathlib import Path

import pytest

import elm_sparse_tracker

PACKAGE = Path(elm_sparse_tracker.__file__).parent
BELOW = {
    'core': set(),
    'io': {'core'},
    'evaluation': {'core', 'io'},
    'demo': {'core', 'io', 'evaluation'},
    'cli': {'core', 'io', 'evaluation', 'demo'},
    'ros': {'core', 'io', 'evaluation', 'demo'},
}


def imports(layer):
    """Every dotted name that a layer imports, at any depth of its files."""
    names = set()
    for path in (PACKAGE / layer).rglob('*.py'):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f'{path} has a relative import'
                names |= {f'{node.module}.{alias.name}' for alias in node.names}
    assert names
    return [name.split('.') for name in names]


@pytest.mark.parametrize('layer', BELOW)
def test_a_layer_imports_only_those_below(layer):
    used = {name[1] for name in imports(layer) if name[0] == PACKAGE.name} & BELOW.keys()
    assert used - {layer} <= BELOW[layer]


@pytest.mark.parametrize('layer', sorted(BELOW.keys() - {'ros'}))
def test_only_the_nodes_need_ros(layer):
    roots = {name[0] for name in imports(layer)}
    assert not {root for root in roots if root in ('rclpy', 'cv_bridge') or root.endswith('_msgs')}


def test_the_core_needs_only_numpy_scipy_and_opencv():
    optional = {'sklearn', 'threadpoolctl'}
    roots = {name[0] for name in imports('core')} - sys.stdlib_module_names - optional
    assert roots == {PACKAGE.name, 'numpy', 'scipy', 'cv2'}
