"""Packaging for colcon and pip. The name, version and maintainer come from package.xml."""

from glob import glob
from xml.etree import ElementTree

from setuptools import Extension, find_packages, setup

try:
    import pybind11
except ImportError:  # rosdep's pybind11-dev puts the headers where the compiler looks anyway.
    pybind11 = None

manifest = ElementTree.parse('package.xml').getroot()
name = manifest.findtext('name')

extras = {
    'cluster': ['distributed'],
    'hybrid': ['onnxruntime', 'pooch'],
    'mavlink': ['pymavlink', 'pyserial'],
    'mot': ['motrics>=0.3,<0.4'],
    'svm': ['scikit-learn'],
}
ros_programs = [
    'tracker_node',
    'follower_node',
    'localizer_node',
    'detector_node',
    'console_node',
    'mavlink_node',
    'player_node',
    'demo_node',
    'follow_demo',
    'follow_benchmark',
    'tracker_demo',
    'tracker_benchmark',
]
kernels = Extension(
    f'{name}.core.kernels._compiled',
    sources=[f'{name}/core/kernels/module.cpp'],
    include_dirs=[pybind11.get_include()] if pybind11 else [],
    depends=glob(f'{name}/core/kernels/*.hpp'),
    # The parts of -ffast-math that let loops vectorise; the whole would change the process's FPU.
    extra_compile_args=[
        *('-std=c++17', '-O3', '-g0', '-fno-wrapv', '-fno-math-errno', '-fno-trapping-math'),
        *('-fno-signed-zeros', '-fassociative-math', '-ffinite-math-only', '-fcx-limited-range'),
        '-fvisibility=hidden',  # Or one kernel could not be inlined into another.
    ],
    optional=True,  # Without a compiler, the numpy forms run.
)

setup(
    name=name,
    version=manifest.findtext('version'),
    description=manifest.findtext('description'),
    maintainer=manifest.findtext('maintainer'),
    maintainer_email=manifest.find('maintainer').get('email'),
    license=manifest.findtext('license'),
    packages=find_packages(include=[name, f'{name}.*']),
    package_data={'': ['py.typed', '*.html', '*.css', '*.js', '*.hpp', '*.json']},
    ext_modules=[kernels],
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{name}']),
        (f'share/{name}', ['package.xml']),
        (f'share/{name}/launch', glob('launch/*.launch.py')),
        (f'share/{name}/config', glob('config/*.*')),
    ],
    python_requires='>=3.10',
    install_requires=[
        'aiohttp',
        'av>=17',
        'jinja2',
        'matplotlib',
        'mcap>=1.2.2',
        'numpy>=1.21',
        'opencv-contrib-python-headless>=4.5',
        'pillow',
        'pyyaml',
        'rosbags>=0.11.9',
        'scipy>=1.8',
        'tabulate',
        'threadpoolctl',
        'tqdm',
    ],
    extras_require={
        **extras,
        'all': sorted({library for libraries in extras.values() for library in libraries}),
        'test': ['hypothesis', 'mavsdk', 'onnx', 'playwright', 'pytest', 'pytest-xdist'],
    },
    entry_points={
        'console_scripts': [
            f'elm-tracker = {name}.cli:main',
            *(f'{program} = {name}.ros.executables:{program}' for program in ros_programs),
        ],
    },
)
