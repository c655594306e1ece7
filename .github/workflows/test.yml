name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    # As root on Debian, `make test` installs Chromium and the other peers itself.
    container: node:22-bookworm
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0  # tests/released runs the code of released commits.
      - name: Install Python
        run: |
          apt-get update -qq && apt-get install -y -qq python3-venv
          git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: bash .ci/run
