name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    # The race detector slows the tests down, so it has a run of its own.
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: all, command: .ci/run}
          - {name: races, command: make e2e}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # The lab is built from Debian's packages, and makes network and mount namespaces of its own.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init --volume /dev:/dev
    env:
      GOTOOLCHAIN: auto
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # The version comes from tags, and the upgrade test builds earlier releases from the history.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ${{ matrix.command }}
      - name: Keep the lab's logs
        if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: lab-logs-${{ matrix.name }}
          path: .lab/log
          include-hidden-files: true
