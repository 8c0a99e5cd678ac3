from pathlib import Path

import pytest
import vision_msgs


@pytest.mark.parametrize(
    ('name', 'digest'),
    [
        ('Detection2D', '0d12b69df5c593b3455b7346fac8205437a7d4bcb09b9e0e0b2dde787ded38ea'),
        ('Detection2DArray', '214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968'),
    ],
)
def test_vision_msgs_is_upstreams_on_the_wire(name, digest):
    folders = [parent / 'share/vision_msgs/msg' for parent in Path(vision_msgs.__file__).parents]
    descriptions = [path for folder in folders for path in folder.glob(f'{name}.json')]
    if not descriptions:
        pytest.skip('Humble has no type hashes')
    assert f'RIHS01_{digest}' in descriptions[0].read_text()
