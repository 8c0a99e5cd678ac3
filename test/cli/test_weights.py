"""`elm-tracker weights`, against a server on this machine."""

import functools
import hashlib
import http.server
import threading

import pytest

from elm_sparse_tracker.core.networks import weights
from elm_sparse_tracker.detector.weights import DETECTOR_FILE


@pytest.fixture
def source(tmp_path, monkeypatch):
    """The option that names a server, whose files count as the published ones."""
    pytest.importorskip('pooch')
    folder, files = tmp_path / 'server', []
    folder.mkdir()
    for file in (*weights.FILES, DETECTOR_FILE):
        data = file.name.encode() * 100
        (folder / file.name).write_bytes(data)
        files.append(weights.WeightFile(file.name, len(data), hashlib.sha256(data).hexdigest()))
    monkeypatch.setattr(weights, 'FILES', files[:-1])
    monkeypatch.setattr('elm_sparse_tracker.cli.weights.DETECTOR_FILE', files[-1])
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    monkeypatch.setenv('no_proxy', '*')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(('127.0.0.1', 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f'--source=http://127.0.0.1:{server.server_port}'
        server.shutdown()


def test_the_files_go_where_the_tracker_looks_and_a_damaged_one_is_replaced(run, source):
    result = run('weights', source)
    assert 'Apache License' in result.out and 'Honglin Chu' in result.out
    assert 'Megvii' in result.out and (weights.default_folder() / 'yolox_nano.onnx').is_file()
    whole = weights.read_weights(weights.default_folder(), verify=True)
    (weights.default_folder() / weights.FILES[0].name).write_bytes(b'cut')
    run('weights', source)
    assert weights.read_weights(weights.default_folder(), verify=True) == whole


@pytest.mark.parametrize(('content', 'cause'), [(b'other', 'SHA256'), (None, '404')])
def test_a_wrong_or_missing_download_leaves_no_file(run, source, tmp_path, content, cause):
    served = tmp_path / 'server' / weights.FILES[0].name
    served.write_bytes(content) if content else served.unlink()
    result = run('weights', source)
    assert result.status == 1 and cause in result.err
    assert not list(weights.default_folder().iterdir())


def test_weights_of_ones_own_are_replaced_only_on_request(run, source, tmp_path):
    own = tmp_path / weights.FILES[1].name
    own.write_bytes(b'mine')
    assert '--overwrite' in run('weights', source, '--output', tmp_path).err
    assert own.read_bytes() == b'mine'
    run('weights', source, '--output', tmp_path, '--overwrite')
    assert own.stat().st_size == weights.FILES[1].size
