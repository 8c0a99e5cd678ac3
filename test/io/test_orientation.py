import numpy as np
import pytest
from PIL import Image, ImageOps

from elm_sparse_tracker.io.sources import open_source

GREY = np.random.default_rng(0).integers(0, 256, (6, 8), np.uint8)


@pytest.mark.parametrize('orientation', range(10))
@pytest.mark.parametrize('name', ['a.jpg', 'a.png'])
def test_an_image_file_is_turned_as_a_viewer_turns_it(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(GREY).save(tmp_path / name, exif=exif.tobytes())
    (frame,) = open_source(tmp_path)
    with Image.open(tmp_path / name) as image:
        np.testing.assert_allclose(frame.image, ImageOps.exif_transpose(image), atol=2)


@pytest.mark.parametrize('exif', [b'', b'nonsense', b'II*\0\xff\xff\0\0'])
def test_a_damaged_exif_tag_is_passed_over(tmp_path, exif):
    Image.fromarray(GREY).save(tmp_path / 'a.jpg', exif=b'Exif\0\0' + exif)
    (frame,) = open_source(tmp_path)
    assert frame.image.shape == GREY.shape
