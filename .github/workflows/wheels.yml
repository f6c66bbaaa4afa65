# Builds and tests every wheel and the sdist. A tag such as v1.2.3 also publishes them.
# Which wheels are built, and how they are tested, is under tool.cibuildwheel in pyproject.toml.
name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    name: ${{ matrix.family }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, family: manylinux }
          - { runner: ubuntu-24.04, family: musllinux }
          - { runner: ubuntu-24.04-arm, family: manylinux }
          - { runner: ubuntu-24.04-arm, family: musllinux }
          - { runner: macos-15, family: macosx }
          - { runner: macos-15-intel, family: macosx }
          - { runner: windows-2025, family: win }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install "cibuildwheel>=4.4,<5"
      - run: python -m cibuildwheel
        env:
          CIBW_BUILD: cp3*-${{ matrix.family }}_*
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.family }}-${{ matrix.runner }}
          path: wheelhouse/*.whl
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install build
      - run: python -m build --sdist
      - name: Install from the sdist, and run the tests that it carries
        run: |
          mkdir "$RUNNER_TEMP/sdist"
          tar -xf dist/*.tar.gz -C "$RUNNER_TEMP/sdist" --strip-components=1
          cd "$RUNNER_TEMP/sdist"
          python -m pip install ".[test]"
          python -m pytest
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test -f "dist/ctok_tokenizer-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist-sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [wheels, sdist]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # for PyPI's trusted publishing
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
