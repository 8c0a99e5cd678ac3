"""A small sequence with exact ground truth, and a way to run commands."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from elm_sparse_tracker.cli import main


@pytest.fixture
def make_sequence(tmp_path):
    """Write a texture that slides a pixel a frame; its target starts at 40,30,32,24."""

    def make(name='suite/walk', frames=6):
        folder = tmp_path / name
        (folder / 'img').mkdir(parents=True)
        coarse = np.random.default_rng(0).integers(0, 256, (16, 20, 3), np.uint8)
        texture = cv2.resize(coarse, (128, 96), interpolation=cv2.INTER_CUBIC)
        for index in range(frames):
            cv2.imwrite(str(folder / f'img/{index + 1}.png'), np.roll(texture, index, axis=1))
        rows = [f'{41 + index},31,32,24\n' for index in range(frames)]
        (folder / 'groundtruth_rect.txt').write_text(''.join(rows))
        return folder

    return make


@pytest.fixture
def sequence(make_sequence):
    return make_sequence()


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run `elm-tracker` in the temporary folder, and return its status and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as error:
            status = error.code
        out, err = capsys.readouterr()
        lines = [line for line in out.splitlines() if line.startswith('|')]
        table = [[cell.strip() for cell in line.split('|')[1:-1]] for line in lines]
        return SimpleNamespace(status=status, out=out, err=err, table=table)

    return run


@pytest.fixture
def with_rosbags(unavailable):
    try:
        import rosbags  # noqa: F401
    except ImportError:
        unavailable('needs rosbags')
