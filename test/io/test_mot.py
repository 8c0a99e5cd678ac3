import pytest

from elm_sparse_tracker import Detection
from elm_sparse_tracker.io.mot import read_mot


@pytest.mark.parametrize(
    'text',
    [
        '3,-1,11,21.5,30,40,0.5,-1,-1,-1\n',
        '\ufeffRun 7\r\nframe,id,bb_left,bb_top,width,height,conf\r\n\r\n3,0,11,21.5,30,40,.5',
        '3;-1;11;21,5;30;40;0,5\n# the end',
        '3.0 -1 11 21.5 30 40 5e-1',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / 'det.txt').write_text(text, encoding='utf-8')
    assert read_mot(tmp_path / 'det.txt') == {2: [Detection((10, 20.5, 30, 40), 0.5)]}


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('', 'no row'),
        ('1,2,3,4', 'line 1: 4 columns'),
        ('0,-1,1,1,9,9,1', 'from 1'),
        ('1,-1,1,1,9,9,1\n2,-1,x,1,9,9,1', "line 2: 'x' is not a number"),
        ('frame,id,x1,y1,x2,y2\n1,1,1,1,9,9', 'in this order'),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / 'det.txt').write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_mot(tmp_path / 'det.txt')
