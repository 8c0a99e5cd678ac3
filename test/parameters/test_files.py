from pathlib import Path

import pytest

from elm_sparse_tracker.parameters.files import leaves_out, read_parameter_file


@pytest.fixture
def read(tmp_path):
    def read(text, node=None):
        (tmp_path / 'params.yaml').write_bytes(text.encode())
        return read_parameter_file(tmp_path / 'params.yaml', node)

    return read


@pytest.mark.parametrize('node', ['tracker', '/**', '/drone/tracker', '/**/tracker', 'renamed'])
def test_nested_and_dotted_names(read, node):
    parameters = read(
        f'\ufeff{node}:\r\n  ros__parameters:\r\n    preset: paper\r\n    use_sim_time: true\r\n'
        '    elm: {regularization: 1e-2}\r\n    sparse.sparsity: 1\r\n'
    )
    assert parameters.settings == {'elm.regularization': 0.01, 'sparse.sparsity': 1.0}
    assert (parameters.node, parameters.warnings) == ({'preset': 'paper'}, [])


def test_a_file_shared_between_nodes(read):
    text = (
        '/**: {ros__parameters: {seed: 1, wheel_radius: 2}}\n'
        'follower: {ros__parameters: {gain: 3}}\n'
        'left: {tracker: {ros__parameters: {seed: 4}}}\n'
    )
    assert read(text).node == {'seed': 4}
    assert 'wheel_radius' in read(text).warnings[0]
    text += '/right/tracker: {ros__parameters: {threads: 2}}\n'
    assert read(text, 'right/tracker').node == {'seed': 1, 'threads': 2}
    with pytest.raises(ValueError, match='/left/tracker, /right/tracker with --node'):
        read(text)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('', 'no section'),
        ('particles.count: 3', 'no section'),
        ('tracker: [', 'not valid YAML'),
        ('tracker: {ros__parameters: [1]}', 'must hold'),
        ('/**: {ros__parameters: {particles.cuont: 3}}', r'did you mean particles\.count'),
        ('tracker: {ros__parameters: {zzz: 3}}', "no parameter 'zzz'"),
        ('tracker: {ros__parameters: {particles.count: -3}}', r'particles\.count must be'),
        ('a: &a [1]\nb: [*a, *a]', 'line 2: .*aliases'),
        ('[' * 5000, 'nested'),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=rf'params\.yaml: .*{cause}'):
        read(text)


@pytest.mark.parametrize(
    ('pattern', 'expected'),
    [
        ('/tracker', True),
        ('follower', True),
        ('/*', True),
        ('/*/*/tracker', True),
        ('/fir*/tracker', True),
        ('/*/tracker', False),
        ('/*/*', False),
        ('/first/**', False),
        ('/**/first/**/tracker', False),
        ('/**', False),
        ('/**/tracker', False),
        ('first/tracker', False),
    ],
)
def test_a_file_may_leave_a_node_in_a_namespace_out(tmp_path, pattern, expected):
    (tmp_path / 'p.yaml').write_text(f'{pattern}: {{ros__parameters: {{seed: 1}}}}')
    assert leaves_out(tmp_path / 'p.yaml', '/first/tracker') == expected


def test_the_shipped_files_are_read():
    files = (Path(__file__).parents[2] / 'config').glob('*.yaml')
    trackers = [file for file in files if 'preset' in file.read_text()]
    assert trackers
    assert not any(read_parameter_file(file).warnings for file in trackers)


def test_one_star_does_not_reach_into_a_namespace(read):
    text = '/*: {ros__parameters: {seed: 1}}\n/drone/tracker: {ros__parameters: {threads: 2}}\n'
    assert read(text).node == {'threads': 2}
    assert read(text, 'tracker').node == {'seed': 1}
    assert read(text.replace('/drone', '/**')).node == {'seed': 1, 'threads': 2}
    assert read(text.replace('/drone/tracker', '/**')).node == {'seed': 1, 'threads': 2}
