# Checks each pull request. It gets no secret, so it is safe for forks.
name: Cartex gate

on: pull_request

permissions:
  contents: read

env:
  CARTEX_REQUIREMENT: <REQUIREMENT>
  REGISTRY: <FOLDER>

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          lfs: true
          persist-credentials: false
      - name: Install Cartex
        run: pipx install "${CARTEX_REQUIREMENT:?Set it to what pip should install}"
      - name: Gate
        run: cartex gate --base "origin/$GITHUB_BASE_REF" --registry "$REGISTRY" --bump
