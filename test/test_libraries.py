import sys
from pathlib import Path

import numpy as np
import pytest

from elm_sparse_tracker import libraries


def test_a_missing_library_comes_with_a_command_for_this_python_that_keeps_numpy():
    with pytest.raises(ImportError, match=r'flying needs no_such_wings 1\.2 or newer\.') as caught:
        libraries.require('no_such_wings', '1.2', 'flying')
    assert sys.executable in str(caught.value)
    assert f'-m pip install no_such_wings numpy=={np.__version__}' in str(caught.value)


@pytest.mark.parametrize(('version', 'will_do'), [('0.9.23', False), ('0.11.10', True)])
def test_versions_are_compared_by_number(tmp_path, monkeypatch, version, will_do):
    (tmp_path / 'wings.py').touch()
    (info := tmp_path / f'wings-{version}.dist-info').mkdir()
    (info / 'METADATA').write_text(f'Name: wings\nVersion: {version}\n')
    monkeypatch.setattr(sys, 'path', [str(tmp_path), *sys.path])
    if will_do:
        libraries.require('wings', '0.11.9', 'flying')
    else:
        with pytest.raises(ImportError, match=f'0.11.9 or newer, not {version}'):
            libraries.require('wings', '0.11.9', 'flying')


@pytest.mark.parametrize('is_managed', [False, True])
@pytest.mark.parametrize('is_virtual', [False, True])
def test_only_a_python_that_apt_manages_gets_the_flag_that_older_pips_refuse(
    tmp_path, monkeypatch, is_managed, is_virtual
):
    monkeypatch.setattr(libraries.sysconfig, 'get_path', lambda _: tmp_path)
    monkeypatch.setattr(sys, 'base_prefix', '/elsewhere' if is_virtual else sys.prefix)
    if is_managed:
        (tmp_path / 'EXTERNALLY-MANAGED').touch()
    flags = libraries.pip_command('rosbags').split()
    assert ('--break-system-packages' in flags) == (is_managed and not is_virtual)
    assert ('--user' in flags) == (not is_virtual)


def test_the_hint_for_onnxruntime_is_the_manuals():
    manual = (Path(__file__).parents[1] / 'docs/install.md').read_text()
    documented = next(line for line in manual.splitlines() if line.endswith(' onnxruntime'))
    hint = libraries.pip_command('onnxruntime')
    assert set(hint.partition(' -m ')[2].split()) - {'--break-system-packages'} <= set(
        documented.split()
    )
