site_name: elm_sparse_tracker
# From the root, so that the README is the first page and its links are checked too.
docs_dir: .
site_dir: ../elm_sparse_tracker-manual
plugins: [search, same-dir]
hooks: [scripts/mkdocs_hook.py]
exclude_docs: |
  /*
  !/config/
  !/docs/
  !/README.md
  !/CONTRIBUTING.md
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Try it:
      - Overview: README.md
      - docs/install.md
      - docs/console.md
  - Follow a person with a rover:
      - docs/robot.md
      - docs/following.md
      - docs/targets.md
  - Fly with a ground station:
      - docs/ground-station.md
  - Review a recording:
      - docs/bags.md
      - docs/evaluation.md
  - Safety:
      - docs/safety.md
  - Reference:
      - docs/node.md
      - docs/parameters.md
      - docs/command-line.md
      - docs/algorithm.md
      - docs/benchmarks.md
      - docs/architecture.md
      - docs/glossary.md
  - The study presets:
      - docs/paper.md
      - docs/parameters-study.md
  - The project:
      - CONTRIBUTING.md
      - Changelog: CHANGELOG.rst
