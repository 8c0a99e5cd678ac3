import os
import subprocess
import sys

from elm_sparse_tracker.ros.common import dds

COUNT_UDP_SOCKETS = """
import os, pathlib, rclpy
rclpy.init()
node = rclpy.create_node('sockets')
files = pathlib.Path('/proc/self/fd').iterdir()
own = {os.path.realpath(it).rpartition('[')[2][:-1] for it in files}
print(sum(line.split()[9] in own for line in open('/proc/net/udp')))
"""


def test_the_profile_opens_no_socket_beyond_those_that_localhost_only_allows(ros, monkeypatch):
    for name in ('FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE'):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv('ROS_LOCALHOST_ONLY', '1')
    profile = dds.fast_dds_environment()
    command = [sys.executable, '-c', COUNT_UDP_SOCKETS]
    plain, with_profile = (
        subprocess.check_output(command, env=os.environ | it) for it in ({}, profile)
    )
    assert profile
    assert 0 < int(with_profile) <= int(plain)
