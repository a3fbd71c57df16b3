# Builds the wheels, the source package and the programs. A tag also drafts a GitHub release.
# This workflow has been checked with actionlint, and has never run.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - name: Keep line endings
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      # maturin and zig have the versions that `.ci/run` tests.
      - run: rustup default stable && pip install maturin==1.17.3

      - name: Build for glibc 2.28
        if: runner.os == 'Linux'
        run: |
          pip install ziglang==0.17.1 cargo-zigbuild
          maturin build --release --zig --compatibility manylinux_2_28 --target "$TARGET" --out dist
          cargo zigbuild --release --locked --package sqtt --target "$TARGET.2.28"
      - name: Build
        if: runner.os != 'Linux'
        run: |
          maturin build --release --target "$TARGET" --out dist
          cargo build --release --locked --package sqtt --target "$TARGET"

      - name: Try the wheel and the program
        run: |
          pip install dist/*.whl
          sqtt explain fixtures/gfx942
          sqtt export fixtures/gfx942 -o "$RUNNER_TEMP/out"
          python -c "import ctypes, sqtt; ctypes.CDLL(sqtt.decoder_library_path())"
          python -c "import sqtt; assert sqtt.open('fixtures/gfx942').explain().kernels"
          "target/$TARGET/release/sqtt" explain fixtures/gfx942
      - name: Pack the program
        env:
          PROGRAM: ${{ runner.os == 'Windows' && 'sqtt.exe' || 'sqtt' }}
        run: tar czf "dist/sqtt-$TARGET.tar.gz" LICENSE-* NOTICE.md -C "target/$TARGET/release" "$PROGRAM"
      - name: Pack the source
        if: matrix.target == 'x86_64-unknown-linux-gnu'
        run: maturin sdist --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag dist/*
        env:
          GH_TOKEN: ${{ github.token }}
