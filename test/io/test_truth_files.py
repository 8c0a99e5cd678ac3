import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elm_sparse_tracker.io import tables
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.io.truth_files import read_truth_file

LABELS = {0: (10, 20, 30, 40), 2: (11.5, 21, 30, 40)}
OTB = '11,21,30,40\nNaN,NaN,NaN,NaN\n12.5,22,30,40\n'


@pytest.fixture(scope='module')
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp('truth')

    def read(text, name='truth.txt', encoding='utf-8', **options):
        (folder / name).write_bytes(text.encode(encoding))
        return read_truth_file(folder / name, **options)

    return read


@pytest.mark.parametrize(
    'text',
    [
        OTB,
        OTB.replace(',', '\t'),
        OTB.replace(',', '   '),
        OTB.replace(',', ', '),
        OTB.replace(',', ',\t'),
        OTB.replace(',', '|'),
        OTB.replace(',', ';').replace('.', ','),
        OTB.replace(',', '\t').replace('.', ','),
        OTB.replace('12.5', '"12,5"'),
        OTB.replace('\n', '\r\n'),
        OTB.replace('\n', '\r'),
        OTB.replace('\n', ',\n'),
        OTB.replace('\n', '\n\n'),
        OTB.replace('NaN,NaN,NaN,NaN', 'nan'),
        OTB.strip(),
        '\ufeff' + OTB,
        'x,y,w,h\n' + OTB,
        '# x y w h\n' + OTB,
        'Flight 3, 2024\n,,,\n' + OTB + '# the end\n',
        '1,11,21,30,40,0\n2,nan,nan,nan,nan,0\n3,12.5,22,30,40,0\n',
        '10,20,40,20,40,60,10,60\nnan\n26.5,21,41.5,41,26.5,61,11.5,41\n',
    ],
)
def test_benchmark_files_however_they_were_saved(read, text):
    truth = read(text)
    assert truth.labels == LABELS
    assert truth.mismatch(3) is None


@pytest.mark.parametrize(
    'text',
    [
        'frame,stamp,x,y,w,h,angle,score,lost\n0,0,10,20,30,40,0,1,0\n2,1,11.5,21,30,40,0,1,0',
        'Note,Height,Width,Y,X,Frame\n"a,\nb; c",40,30,20,10,1\n,40,30,21,11.5,3\n',
        'frame;xmin;ymin;xmax;ymax\n2;11,5;21;41,5;61\n0;10;20;40;60\n1;;;;\n',
        'center_x,center_y,size_x,size_y\n25,40,30,40\nNA,NA,NA,NA\n26.5,41,30,40\n',
    ],
)
def test_csv_with_named_columns_counts_from_zero(read, text):
    assert read(text, 'truth.csv').labels == LABELS


def test_a_lone_nan_keeps_its_frame(read):
    assert read('NaN\n1,1,2,2\n').labels == {1: (0, 0, 2, 2)}


def test_the_origin_can_be_chosen(read):
    assert read(OTB, origin=0).labels[0] == (11, 21, 30, 40)


def test_stamps_keep_their_nanoseconds(read):
    truth = read('stamp,x,y,w,h\n1700000000.123456789,1,2,3,4\n', 'truth.csv')
    assert truth.labels == {1_700_000_000_123_456_789: (1, 2, 3, 4)}
    assert truth.box_at(Frame(9, None, 1_700_000_000_123_000_000, 0)) == (1, 2, 3, 4)
    assert truth.box_at(Frame(0, None, 1_700_000_000_150_000_000, 0)) is None


def test_absent_differs_from_not_annotated(read):
    truth = read('1,5,5,9,9,0\n2,5,5,9,9,1\n3,0,0,0,0,0\n4,nan,nan,nan,nan,0\n')
    assert [truth.is_absent(Frame(i, None, 0, 0)) for i in range(4)] == [False, True, True, False]


@pytest.mark.parametrize('frames', [2, 4])
def test_another_number_of_frames_is_reported(read, frames):
    assert f'rows for 3 frames but there are {frames}' in read(OTB).mismatch(frames)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('', 'no row of boxes'),
        ('nan,nan,nan,nan\n', 'holds no box'),
        ('1,2,3\n', 'line 1: 3 columns'),
        ('1,2,3,4,5,6,7\n', 'line 1: 7 columns'),
        ('1,2,3,4\n\n1,2,3\n', 'line 3: 3 columns'),
        ('1,2,3,4\n1,5,2,3,4\n', 'line 2: 5 columns'),
        ('1,2,3O,4\n1,2,3,4\n', "line 1: '3O' is not a number"),
        ('1,2,3,4\n1,2,,4\n', 'line 2: .*missing'),
        ('1,2,3,4\n1,2,1e99,4\n', 'line 2: .*beyond'),
        ('1,2,3,4\n1,2,inf,4\n', "line 2: 'inf'"),
        ('1,1,2,3,4,0\n1,1,2,3,4,0\n', 'line 2: this frame came before'),
        ('120,75,30,40,1\n122,75,30,40,1\n', 'line 1: .*header'),
        ('x,x,y,w,h\n1,1,2,3,4\n', 'line 1: two columns'),
        ('1,5 2,5 3,5 4,5\n', 'line 1: '),
        ('1,2,3,4\n"1,2,3,4\n', 'line 2: a quotation mark'),
        ('1' * 20_000, 'line 1 is longer'),
    ],
)
def test_a_bad_file_is_refused_with_line_and_cause(read, text, cause):
    with pytest.raises(ValueError, match=rf'truth\.txt.*{cause}'):
        read(text)


def test_other_encodings_and_sizes(read, monkeypatch):
    assert read('Flug über Köln\n' + OTB, encoding='cp1252').labels == LABELS
    with pytest.raises(ValueError, match='save it as UTF-8'):
        read(OTB, encoding='utf-16')
    monkeypatch.setattr(tables, 'MAX_BYTES', 10)
    with pytest.raises(ValueError, match='larger than the limit'):
        read(OTB)


@given(
    st.lists(
        st.tuples(*[st.floats(1.5, 999).map(lambda x: round(x, 2))] * 4), min_size=1, max_size=5
    ),
    st.sampled_from([(',', '.'), (' ', '.'), (';', ','), ('\t', ',')]),
)
def test_any_boxes_survive_a_round_trip(read, boxes, style):
    separator, point = style
    text = '\n'.join(separator.join(map(repr, box)).replace('.', point) for box in boxes)
    assert list(read(text, origin=0).labels.values()) == boxes


def test_every_shared_sequence_has_a_row_for_each_frame(shared):
    for row in (shared / 'sequences/SOURCES.tsv').read_text().splitlines()[1:]:
        suite, name, _, frames, *_ = row.split('\t')
        truth = read_truth_file(shared / 'sequences' / suite / name / 'groundtruth_rect.txt')
        assert truth.mismatch(int(frames)) is None
        assert truth.labels[0]


@pytest.mark.parametrize(
    'row', ['#N/A', '#N/A,#N/A,#N/A,#N/A', '#NV', '#DIV/0!,#VALUE!,#REF!,#NAME?', 'NA', 'None']
)
def test_a_spreadsheet_s_error_keeps_its_frame(read, row):
    assert read(OTB.replace('NaN,NaN,NaN,NaN', row)).labels == LABELS
    assert read(f'# by hand!\n{row}\n1,1,2,2\n').labels == {1: (0, 0, 2, 2)}
    assert read(f'frame,x,y,w,h\n0,1,1,2,2\n{row}\n').labels == {0: (0, 0, 2, 2)}


@pytest.mark.parametrize('row', ['', ',,,'])
def test_an_empty_row_is_a_frame_if_that_gives_each_frame_a_row(read, row):
    text = OTB.replace('NaN,NaN,NaN,NaN', row)
    assert read(text, frame_count=3).labels == LABELS
    assert list(read(text, frame_count=2).labels) == [0, 1]


def test_a_negative_size_spoils_only_its_own_row(read):
    truth = read('1,1,2,2\n5,5,-3,4\n1,1,-1,-1\n1,1,2,2\n')
    assert truth.labels == {0: (0, 0, 2, 2), 2: None, 3: (0, 0, 2, 2)}
    assert 'line 2: the size is negative' in truth.warnings[0]


@pytest.mark.parametrize(
    'flags',
    [
        {'out_of_view.txt': '0,1,0,0,0', 'full_occlusion.txt': '0,0,1,0,0\n'},
        {'absence.label': '0\r\n1\r\n1\r\n0\r\n0\r\n'},
    ],
)
def test_flags_beside_the_boxes_mark_absent_frames(tmp_path, flags):
    rows = '1,1,2,2\n1,1,2,2\n9,9,-4,2\nnan\n1,1,2,2\n'
    for name, text in {'groundtruth.txt': rows, 'other.txt': rows, **flags}.items():
        (tmp_path / name).write_text(text)
    truth = read_truth_file(tmp_path / 'groundtruth.txt')
    assert truth.labels == {0: (0, 0, 2, 2), 1: None, 2: None, 4: (0, 0, 2, 2)}
    assert not truth.warnings
    assert read_truth_file(tmp_path / 'other.txt').labels[1]


@pytest.mark.parametrize('header', ['', 'frame,id,x,y,w,h\n'])
def test_rows_with_an_id_are_read_for_one_target_and_named_for_several(read, header):
    assert read(f'{header}1,7,11,21,30,40\n3,7,12.5,22,30,40\n').labels == LABELS
    with pytest.raises(ValueError, match=r'frame,id,x,y,w,h.*several targets'):
        read(f'{header}1,7,11,21,30,40\n1,8,12.5,22,30,40\n')


def test_a_mot_row_with_flag_zero_is_not_annotated(read):
    text = '1,7,11,21,30,40,1,-1,-1,-1\n2,7,5,5,9,9,0,-1,-1,-1\n3,7,12.5,22,30,40,1,-1,-1,-1\n'
    assert read(text).labels == LABELS


@pytest.mark.parametrize(
    'text',
    [
        '"1,012",1.5,"1,000.5",2.125',
        '1.012;1,5;1.000,5;2,125',
        '1012,1.5,1000.5,2.125',
        "1 012;1,5;1'000,5;2,125",
    ],
)
def test_the_mark_that_is_not_the_decimal_one_groups_thousands(read, text):
    assert read(text, origin=0).labels == {0: (1012, 1.5, 1000.5, 2.125)}


@pytest.mark.parametrize(
    'text',
    [
        'xtl,ytl,xbr,ybr\n10,20,40,60',
        'x0,y0,x1,y1\n10,20,40,60',
        '# x0 y0 x1 y1\n10,20,40,60',
        'x,y,x2,y2\n10,20,40,60',
        'Top;Left;Bottom;Right\n20;10;60;40',
        'xc,yc,w,h\n25,40,30,40',
        'x (centre),y (centre),w (px),h (px)\n25,40,30,40',
        'bbox_center_x [px],bbox_center_y [px],bbox_w,bbox_h\n25,40,30,40',
        'x0,y0,x1,y1,x2,y2,x3,y3\n10,20,40,20,40,60,10,60',
        'frame_idx,x,y,w,h\n1,10,20,30,40',
        'frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n1,1,10,20,30,40,1,-1,-1,-1',
        '1,1,10,20,30,40,1,1',
        'Ground truth for walk\n10,20,30,40',
    ],
)
def test_a_row_that_names_the_columns_is_obeyed(read, text):
    assert read(text, origin=0).labels == {0: (10, 20, 30, 40)}


@pytest.mark.parametrize(
    'header',
    [
        *('frame,x,y,w', 'a,b,c,d', 'links,oben,breite,hoehe', 'x,y,u,v', '# x y r1 r2', 'x,y,w'),
        *('0,1,2,3', 'x(%),y(%),w(%),h(%)', 'x[mm],y[mm],w[mm],h[mm]', 'x(right),y(bottom),w,h'),
        *('xyxy', '# boxes as CXCYWH'),
    ],
)
@pytest.mark.parametrize('separator', [',', ' ', ';'])
def test_unknown_columns_are_refused_with_the_known_names(read, header, separator):
    with pytest.raises(ValueError, match=r'line 2: the columns .* x1,y1,x2,y2'):
        read(f'Walk\n{header}\n1,20,30,40\n'.replace(',', separator))


def test_units_and_flags_in_a_header_are_obeyed(read):
    truth = read('time (ms),x,y,w,h,visible\n40,1,2,3,4,1\n80,1,2,3,4,0', origin=0)
    assert truth.labels == {40_000_000: (1, 2, 3, 4), 80_000_000: None}


def test_shares_of_the_image_are_refused(read):
    with pytest.raises(ValueError, match='give pixels'):
        read('xc,yc,w,h\n0.5,0.5,0.1,0.2')


@pytest.mark.parametrize(
    'row', ['"1,003",20,30,40', '1.003;20;30;40', '1,003\t20\t30\t40', '"1,003";2.5;3,5;40']
)
def test_a_mark_that_may_group_thousands_is_refused(read, row):
    with pytest.raises(ValueError, match=r"line 1: '1.003' may be a thousand .* write 1003"):
        read(row)


@pytest.mark.parametrize('row', ['1.003,20,30,40', '1,003;20,000;30,000;40,000', '1.003 20 30 40'])
def test_three_decimals_are_no_thousand_where_the_file_shows_it(read, row):
    assert read(row, origin=0).labels == {0: (1.003, 20, 30, 40)}


@pytest.mark.parametrize('reader', [read_truth_file, read_mot])
def test_a_row_takes_little_more_memory_than_its_numbers(tmp_path, reader, monkeypatch):
    monkeypatch.setattr(tables, 'MAX_BYTES', 200_000)
    rows = 5000
    (tmp_path / 'gt.txt').write_text(''.join(f'{n + 1},1,10,20,30,40\n' for n in range(rows)))
    tracemalloc.start()
    reader(tmp_path / 'gt.txt')
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * rows


@pytest.mark.parametrize('suffix', ['', '.jpg'])
def test_an_unknown_first_column_is_refused_if_the_rows_do_not_match_the_frames(read, suffix):
    text = f'bild,x,y,w,h\n5{suffix},1,2,3,4\n10{suffix},1,2,3,4'
    assert list(read(text, frame_count=2).labels) == [0, 1]
    with pytest.raises(ValueError, match="if the column 'bild' tells which frame"):
        read(text, frame_count=10)
