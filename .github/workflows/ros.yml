# This workflow has been checked with actionlint, but has not yet run on GitHub.
name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  colcon:
    name: ${{ matrix.distribution }} on ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy, kilted, lyrical]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    container:
      image: ros:${{ matrix.distribution }}-ros-base
      options: --shm-size 2g # Fast DDS passes the images through shared memory.
    env:
      DEBIAN_FRONTEND: noninteractive
    steps:
      - uses: actions/checkout@v5
        with:
          path: src/elm_sparse_tracker
      - name: rosdep
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y
      - name: colcon build
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build --event-handlers console_direct+
      - name: colcon test
        run: |
          # shellcheck source=/dev/null
          source install/setup.bash
          python3 -c 'import elm_sparse_tracker.core.kernels._compiled'
          colcon test --event-handlers console_direct+
          colcon test-result --verbose

  checks:
    name: .ci/run
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    container:
      image: debian:12
      options: --shm-size 2g
    steps:
      - name: git, which the checkout needs to be a repository
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v5
      - run: .ci/run
