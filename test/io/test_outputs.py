import os
import resource
import shutil
from contextlib import contextmanager
from pathlib import Path

import cv2
import pytest
import yaml

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.outputs import FileWriter, check_outputs, write_whole
from elm_sparse_tracker.io.staging import OutputGroup, WriteError
from elm_sparse_tracker.io.video import VideoWriter

NAMES = ['o.csv', 'o.mp4', 'o.mov', 'o.mkv', 'o.avi', 'sqlite3', 'mcap']


@contextmanager
def room_for(size):
    """Let no file grow beyond `size`. Python ignores the signal, so such a write fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob('*')}


def write(group, path, images):
    if path.suffix == '.csv':
        file = group.add(FileWriter(path, in_place=True))
        for image in images:
            file.write(f'{image[0].tolist()}\n')
    elif path.suffix:
        video = group.add(VideoWriter(path, 30))
        for image in images:
            video.write(image)
    else:
        bag = group.add(BagWriter(path, path.name))
        for index, image in enumerate(images):
            bag.write_image('/image', Frame(index, image, index, index))


def save(path, images):
    with OutputGroup() as group:
        write(group, path, images)
    return max(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))


@pytest.mark.parametrize('name', NAMES)
@pytest.mark.parametrize('earlier', [False, True])
def test_a_write_that_fails_at_any_point_changes_nothing(bags, images, tmp_path, name, earlier):
    size = save(tmp_path / 'whole' / name, images)
    if earlier:
        save(tmp_path / name, images[:2])
    before = contents(tmp_path)
    for room in (0, 100, size // 2, size - 300, size - 1):
        with pytest.raises(WriteError, match=f'{name} could not be written: .+$'), room_for(room):
            save(tmp_path / name, images)
        assert contents(tmp_path) == before
    assert save(tmp_path / name, images) == size
    assert {path.name for path in tmp_path.iterdir()} == {'whole', name}


@pytest.mark.parametrize('names', [('o.txt', 'o.mp4'), ('o.mp4', 'o.txt')])
def test_one_failed_output_keeps_every_earlier_one(images, tmp_path, names):
    write_whole(tmp_path / 'o.txt', 'earlier')
    before = contents(tmp_path)
    with pytest.raises(WriteError, match=r'o\.mp4'), room_for(1000), OutputGroup() as group:
        for name in names:
            if name == 'o.txt':
                group.add(FileWriter(tmp_path / name)).write('new')
            else:
                write(group, tmp_path / name, images)
    assert contents(tmp_path) == before


def test_a_run_that_ends_early_keeps_its_frames_and_the_earlier_output(tmp_path):
    old, new = tmp_path / 'old.csv', tmp_path / 'new.csv'
    old.write_text('earlier')
    with pytest.raises(ValueError, match='input'), OutputGroup() as group:
        for path in (old, new):
            group.add(FileWriter(path, in_place=True)).write('row')
        assert new.read_text() == 'row'
        raise ValueError('bad input')
    assert contents(tmp_path) == {old: b'earlier', new: b'row'}
    with OutputGroup(is_interrupted=lambda: True) as group:
        group.add(FileWriter(old)).write('part')
    assert old.read_text() == 'earlier'
    assert Path(group.warnings[0].rpartition(' is in ')[2]).read_text() == 'part'


def test_a_link_a_mode_and_a_device_survive(tmp_path):
    real, link = tmp_path / 'real.csv', tmp_path / 'link.csv'
    real.touch(0o600)
    link.symlink_to(real)
    write_whole(link, 'new')
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        'new',
        0o600,
    )
    os.mkfifo(pipe := tmp_path / 'pipe')
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_whole(pipe, 'through')
        assert (reader.read(), pipe.is_fifo()) == ('through', True)


@pytest.fixture
def own_bag(bags, images, tmp_path):
    with BagWriter(tmp_path / 'own') as bag:
        bag.write_detection(
            '/detection', Frame(0, images[0], 1, 1), Estimate.from_box((1, 2, 3, 4))
        )
    return bag.path


@pytest.mark.parametrize('stranger', ['a.bag', 'own_1.db3', 'b.mcap', '.notes', 'folder/a'])
def test_a_bag_is_not_replaced_with_anything_else_in_it(own_bag, stranger):
    check_outputs([], [own_bag], [], overwrite=True)
    with pytest.raises(OSError, match='never replaced'), BagWriter(own_bag):
        (own_bag / stranger).parent.mkdir(exist_ok=True)
        (own_bag / stranger).write_text('put there during the run')
    assert (own_bag / stranger).exists()
    with pytest.raises(FileExistsError, match='never replaced'):
        check_outputs([], [own_bag], [], overwrite=True)


def test_what_others_recorded_is_never_replaced(bags, images, own_bag, tmp_path):
    (tmp_path / 'ros1').mkdir()
    ros1 = bags.write(bags.images(images, ros1=True), 'ros1', name='ros1/flight')
    camera = bags.write(bags.images(images, '/image'))
    recorded = shutil.copytree(own_bag, tmp_path / 'recorded')
    metadata = yaml.safe_load((recorded / 'metadata.yaml').read_text())
    metadata['rosbag2_bagfile_information'].update(ros_distro='jazzy', custom_data=None)
    (recorded / 'metadata.yaml').write_text(yaml.safe_dump(metadata))
    video = cv2.VideoWriter(str(tmp_path / 'a.avi'), cv2.VideoWriter_fourcc(*'FFV1'), 9, (160, 120))
    video.write(images[0])
    video.release()
    for path in (ros1, ros1.parent, camera, recorded):
        with pytest.raises(FileExistsError, match='never replaced'):
            check_outputs([], [path], [], overwrite=True)
    for path in (ros1, camera / 'metadata.yaml', camera / 'bag.db3', tmp_path / 'a.avi'):
        with pytest.raises(FileExistsError, match='never replaced'):
            check_outputs([path], [], [], overwrite=True)


def test_a_file_that_is_no_video_is_replaced_in_silence(images, tmp_path, capfd):
    (tmp_path / 'o.mp4').write_text('earlier')
    assert save(tmp_path / 'o.mp4', images) > 1000
    assert not capfd.readouterr().err


def test_half_a_document_is_not_kept(tmp_path):
    with pytest.raises(OSError, match='gone'), FileWriter(tmp_path / 'o.json') as file:
        file.write('{"runs": [')
        raise OSError('a stored run is gone')
    assert not contents(tmp_path)
