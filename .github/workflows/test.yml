name: test
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}

jobs:
  linux:
    runs-on: ubuntu-latest
    # Debian packages the headless shell; Ubuntu's Chromium is a snap.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --init
    strategy:
      fail-fast: false
      matrix: {python: ["3.11", "3.12", "3.13"]}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: {node-version: 20}
      - run: .ci/run

  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - run: make run
      - run: make test ARGS='tests/protocol tests/engine tests/content tests/test_site.py'

  windows:
    runs-on: windows-latest
    defaults: {run: {shell: bash}}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - run: pip install .
      - name: Fetch by the HTTP path
        run: |
          python -m http.server 8000 --bind 127.0.0.1 --directory examples &
          afhttp fetch 127.0.0.1:8000/tides.html --render none --retry 5
          afhttp close
