name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
        target: [test-all, package]
        include:
          - { python: "3.11", target: lowest }
          - { python: "3.13", target: test-all QT=pyside6 }
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make ${{ matrix.target }}
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: pyvista/setup-headless-display-action@v4
        with:
          qt: true
      - run: python -m pip install ".[gui,test]"
      - run: python -m pytest tests
