import subprocess
import sys

import pytest
import scipy.linalg  # noqa: F401 (loads BLAS)

PROGRAM = """
import os
import sys
os.environ['OPENBLAS_NUM_THREADS'] = '2' if sys.argv[1] == 'with' else '1'
import cv2, threadpoolctl
from elm_sparse_tracker.runtime import limit_threads, scipy_linalg
if sys.argv[1] == 'without':
    sys.modules['threadpoolctl'] = None
limited = limit_threads(1)
scipy_linalg()
pools = [pool for pool in threadpoolctl.threadpool_info() if 'opencv' not in pool['filepath']]
print(limited, cv2.getNumThreads(), max(pool['num_threads'] for pool in pools))
"""


@pytest.mark.parametrize('library', ['with', 'without'])
def test_threads_are_limited_with_threadpoolctl_and_without(library):
    pools = pytest.importorskip('threadpoolctl').threadpool_info()
    if not any(pool['internal_api'] == 'openblas' for pool in pools):
        pytest.skip('needs OpenBLAS')
    output = subprocess.check_output([sys.executable, '-c', PROGRAM, library], text=True)
    assert output.split() == ['True', '1', '1']
