name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # The formatter's version, and the arm64 packages for the NEON tests, are Debian 12's.
    container:
      image: debian:12
      options: --security-opt seccomp=unconfined
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - name: Install git
        run: |
          apt-get update && apt-get install --yes git ca-certificates
          git config --system --add safe.directory '*'

      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - name: Test
        run: scripts/test

      - name: Compare with the base
        if: github.event_name == 'pull_request'
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          status=0
          .venv/bin/skewjoin compare "$BASE" HEAD --markdown >>"$GITHUB_STEP_SUMMARY" || status=$?
          if [ "$status" = 3 ]; then
            echo "::warning::The timing comparison was inconclusive."
            status=0
          fi
          exit "$status"

      - name: Sweep and report
        if: ${{ !cancelled() }}
        run: scripts/bench

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.runner }}
          path: results/local
