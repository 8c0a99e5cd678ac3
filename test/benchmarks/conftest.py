"""A folder of four drawn videos, each of which pans over its own ground."""

import cv2
import numpy as np
import pytest


@pytest.fixture
def drawn_videos(tmp_path):
    for seed, name in enumerate('abcd'):
        (folder := tmp_path / 'sequences' / 'drawn' / name).mkdir(parents=True)
        noise = np.random.default_rng(seed).integers(0, 255, (15, 40, 3), np.uint8)
        ground = cv2.resize(noise, (320, 120), interpolation=cv2.INTER_CUBIC)
        video = cv2.VideoWriter(
            f'{folder}/video.avi', cv2.VideoWriter_fourcc(*'MJPG'), 30, (160, 120)
        )
        for step in range(95):
            video.write(ground[:, step : step + 160])
        video.release()
        rows = [f'{111 - step},41,40,30\n' for step in range(95)]
        (folder / 'groundtruth_rect.txt').write_text(''.join(rows))
    return tmp_path
