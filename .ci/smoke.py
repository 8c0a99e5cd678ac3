"""Check that the installed `track`, `view` and report work, away from the checkout."""

import argparse
import csv
import os
import re
import shutil
import signal
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import cv2

import elm_sparse_tracker
from elm_sparse_tracker.core.kernels import KIND
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import VGA, Scene

FRAMES = 20


def run(*arguments):
    """Run elm-tracker."""
    subprocess.run(['elm-tracker', *arguments], check=True, stdout=subprocess.DEVNULL)


def draw_video():
    """Write flight.mp4, and return the target's true box in each frame."""
    scene = Scene()
    writer = cv2.VideoWriter('flight.mp4', cv2.VideoWriter_fourcc(*'mp4v'), flight.FPS, VGA)
    for frame in flight.frames(scene, FRAMES):
        writer.write(frame.image)
    writer.release()
    return [flight.truth_at(scene, index).box for index in range(FRAMES)]


def check_track(roi, last_box, *options):
    """`track` follows the target to the last frame."""
    run('track', 'flight.mp4', '--roi', roi, '--csv', 'boxes.csv', '--video', 'boxes.mp4', *options)
    rows = list(csv.DictReader(Path('boxes.csv').read_text().splitlines()))
    assert len(rows) == FRAMES and abs(float(rows[-1]['x']) - last_box[0]) < 10, rows[-1]
    Path('boxes.csv').unlink()
    Path('boxes.mp4').unlink()


def check_report(roi):
    """`evaluate` writes a report."""
    run('evaluate', 'flight.mp4', '--roi', roi, '--trackers', 'default,csrt', '--report', 'report')
    assert 'csrt' in Path('report/index.html').read_text(encoding='utf-8')


def check_view():
    """`view` serves its page, and every file that the page names."""
    command = ['elm-tracker', 'view', 'flight.mp4', '--port', '0']
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as view:
        try:
            url = re.search(r'http://\S+', view.stdout.readline())[0]
            names = re.findall(r'"([\w/]+\.(?:js|css))', fetch(url, timeout=60).read().decode())
            assert names and all(fetch(url + name, timeout=60).read() for name in names)
        finally:
            view.send_signal(signal.SIGTERM)


def main():
    """Run the checks in a temporary folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--kernels', choices=('compiled', 'numpy'), required=True)
    parser.add_argument('--weights', type=Path, help='a folder with the weights of hybrid')
    arguments = parser.parse_args()
    assert 'site-packages' in elm_sparse_tracker.__file__, elm_sparse_tracker.__file__
    assert arguments.kernels == KIND, f'the kernels are {KIND}'
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ['XDG_CACHE_HOME'] = folder
        boxes = draw_video()
        roi = ','.join(f'{value:.0f}' for value in boxes[0])
        check_track(roi, boxes[-1])
        check_report(roi)
        check_view()
        print(f'track, view and the report work, with the {KIND} kernels.')
        if arguments.weights and arguments.weights.is_dir():
            shutil.copytree(arguments.weights, 'elm_sparse_tracker', copy_function=shutil.copyfile)
            check_track(roi, boxes[-1], '--preset', 'hybrid', '--detector')
            print('hybrid and the detector work.')
        elif arguments.weights:
            print(f'Skipped hybrid and the detector: there is no {arguments.weights}.')


if __name__ == '__main__':
    main()
