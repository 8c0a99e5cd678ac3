import pytest

from elm_sparse_tracker.io.boxes import parse_box


@pytest.mark.parametrize('text', ['1,2,3.5,4', ' 1, 2, 3.5, 4 ', '[1, 2, 3.5, 4]', '(1 2 3.5 4)'])
def test_a_box_is_read_as_people_type_it(text):
    assert parse_box('roi', text) == (1, 2, 3.5, 4)


def test_no_text_is_no_box():
    assert parse_box('roi', ' ') is None


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('1,2,3', 'four numbers'),
        ('1,2,3,x', 'four numbers'),
        ('1,2,0,4', 'empty'),
        ('nan,2,3,4', 'finite'),
    ],
)
def test_a_bad_box_is_refused_by_name(text, cause):
    with pytest.raises(ValueError, match=f'^roi .*{cause}'):
        parse_box('roi', text)
