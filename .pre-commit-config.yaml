# The hooks go through scripts/run, so they use the same pinned tools as CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: scripts/run ruff check --fix
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: scripts/run ruff format
        language: system
        types: [python]
        require_serial: true
      - id: mypy
        name: mypy
        entry: scripts/run mypy
        language: system
        files: ^elm_sparse_tracker/.*\.py$
        pass_filenames: false
