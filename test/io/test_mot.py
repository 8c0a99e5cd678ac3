import pytest

from elm_sparse_tracker import Detection
from elm_sparse_tracker.io.mot import read_mot


@pytest.mark.parametrize(
    'text',
    [
        '3,-1,11,21.5,30,40,0.5,-1,-1,-1\n',
        '\ufeffRun 7\r\nframe,id,bb_left,bb_top,width,height,conf\r\n\r\n3,-1,11,21.5,30,40,.5',
        '3;-1;11;21,5;30;40;0,5\n# the end',
        '3.0 -1 11 21.5 30 40 5e-1',
        'frame,id,cx,cy,w,h,score\n3,-1,26,41.5,30,40,0.5',
        'conf,y2,x2,y1,x1,frame\n0.5,61.5,41,21.5,11,3',
        'frame,id,x,y,w,h,class,score\n3,-1,11,21.5,30,40,target,0.5',
        'frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n3,-1,11,21.5,30,40,0.5,7,8,9',
        'frame,x,y,w,h,score,visible\n3,11,21.5,30,40,0.5,1\n4,1,1,9,9,1,0',
        'frame,stamp,x,y,w,h,angle,score,lost\n2,0,10,20.5,30,40,0,0.5,0\n3,0,1,1,9,9,0,0,1',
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
        ('frame,id,a,b,c,d\n1,1,1,1,9,9', 'line 1: the columns .* the box is x,y,w,h'),
        ('id,x,y,w,h,score\n1,1,1,9,9,1', 'no column is called frame'),
        ('frame,x,y,w,h,certainty\n1,1,1,9,9,0.2', "if the column 'certainty' is the score"),
        ('frame,x,y,w,h,score (%)\n1,1,1,9,9,20', "if the column 'score%' is the score"),
        ('1,-1,1,1,9,9,2,0.4', 'the last column may be the score'),
        ('1,-1,5,1,9,9,1\n2,-1,1,003,1,9,9,1', 'line 2: 8 columns'),
        ('1;-1;1.003;1;9;9;0.5', 'may be a thousand'),
        ('1,-1,"1,003",1,9,9,1', 'may be a thousand'),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / 'det.txt').write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_mot(tmp_path / 'det.txt')


def test_a_class_is_no_score_and_ids_count_from_zero(tmp_path):
    (tmp_path / 'det.txt').write_text('frame,id,x,y,w,h,class,score\n1,0,1,1,9,9,2,0.4')
    assert read_mot(tmp_path / 'det.txt') == {0: [Detection((0, 0, 9, 9), 0.4, '2', '0')]}
