"""Imports run one way, from the programs down to the core."""

import ast
import re
import sys
from pathlib import Path

import pytest

import elm_sparse_tracker

PACKAGE = Path(elm_sparse_tracker.__file__).parent
PURE = ['core', 'tracks', 'spatial', 'control']
DESK = ['io', 'parameters', 'evaluation', 'console', 'mavlink', 'demo', 'cli']
ORDER = [*PURE, 'detector', *DESK, 'ros', 'benchmarks']
ROS_PROGRAMS = ['tracker', 'follower_node', 'localizer']


def sources(*parts):
    path = PACKAGE.joinpath(*parts)
    return sorted(path.rglob('*.py')) if path.is_dir() else [path.with_suffix('.py')]


def imports(*parts):
    """Every dotted name that a folder or a module imports, at any depth of its files."""
    names = set()
    for path in sources(*parts):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f'{path} has a relative import'
                names |= {f'{node.module}.{alias.name}' for alias in node.names}
    return [name.split('.') for name in names]


def test_every_folder_has_its_place_in_the_order():
    assert {path.parent.name for path in PACKAGE.glob('*/__init__.py')} == set(ORDER)


@pytest.mark.parametrize('layer', ORDER)
def test_a_layer_imports_only_those_below(layer):
    used = {name[1] for name in imports(layer) if name[0] == PACKAGE.name} & set(ORDER)
    commands = {'cli': {'benchmarks'}, 'benchmarks': {'cli'}}.get(layer, set())
    assert used - {layer} - commands <= set(ORDER[: ORDER.index(layer)]) - {'cli'}


@pytest.mark.parametrize('layer', ORDER[:-2])
def test_only_the_nodes_need_ros(layer):
    roots = {name[0] for name in imports(layer)}
    assert not {
        it for it in roots if it in ('rclpy', 'cv_bridge', 'tf2_ros') or it.endswith('_msgs')
    }


@pytest.mark.parametrize('layer', PURE)
def test_the_mathematics_needs_only_numpy_scipy_and_opencv_and_prints_nothing(layer):
    roots = {name[0] for name in imports(layer)} - sys.stdlib_module_names
    assert roots - {'sklearn', 'onnxruntime'} <= {PACKAGE.name, 'numpy', 'scipy', 'cv2'}
    assert not [path for path in sources(layer) if re.search(r'\b(print|open)\(', path.read_text())]


@pytest.mark.parametrize('part', ['common', *ROS_PROGRAMS])
def test_the_nodes_share_only_what_is_common(part):
    used = {name[2] for name in imports('ros', part) if name[:2] == [PACKAGE.name, 'ros']}
    assert used <= {'common', part}


def fractions(node):
    """The numbers such as 0.3 and 1 / 3 in some code, outside the definitions of settings."""
    if isinstance(node, ast.Call) and getattr(node.func, 'id', '').lower() == 'setting':
        return []
    if re.fullmatch(r'-?\d+ / \d+', ast.unparse(node) if isinstance(node, ast.BinOp) else ''):
        return [node]
    if isinstance(node, ast.Constant) and isinstance(node.value, float) and node.value % 1:
        return [node]
    return [it for child in ast.iter_child_nodes(node) for it in fractions(child)]


def test_tuned_numbers_are_settings():
    found = [
        f'{path.name}:{node.lineno}'
        for path in sources('core') + sources('tracks')
        if path.name != 'presets.py'
        for node in fractions(ast.parse(path.read_text()))
    ]
    assert 0 < len(found) <= 30, found
