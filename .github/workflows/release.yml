name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-14, windows-2022]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: rustup update stable
      - if: runner.os == 'Windows'
        run: |
          choco install --no-progress make protoc
          echo "PROTOC=protoc" >> "$GITHUB_ENV"
          echo "PYTHON=python" >> "$GITHUB_ENV"
          echo "TOOLS=$(cygpath -m "$RUNNER_TEMP")/memcore-build" >> "$GITHUB_ENV"
          npm pkg set bin.memcore=memcore-node/bin/memcore.exe bin.memcore-mcp=memcore-node/bin/memcore-mcp.exe
      - run: make dist
      - run: bin/memcore demo
      - name: Name each archive after its platform
        run: |
          mv dist/memcore-*.tgz "dist/memcore-npm-$RUNNER_OS-$RUNNER_ARCH.tgz"
          tar -czf "dist/memcore-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C bin .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft ./*
        env:
          GH_TOKEN: ${{ github.token }}
