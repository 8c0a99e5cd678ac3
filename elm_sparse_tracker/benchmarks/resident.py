"""Ask Linux how much memory a process holds."""

import re
from pathlib import Path


def megabytes(field: str = 'VmRSS', pid: int | str = 'self') -> float:
    """Return the resident size, its peak for 'VmHWM', or its shared part for 'RssShmem'."""
    status = Path(f'/proc/{pid}/status').read_text()
    return int(re.findall(rf'{field}:\s*(\d+) kB', status)[0]) * 1024 / 1e6
