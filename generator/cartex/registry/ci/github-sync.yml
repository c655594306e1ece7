# Fetches the registry's upstreams each week, and opens a pull request if anything changed.
# It gets no signing key. In the repository's settings, allow Actions to create pull requests.
# For private upstreams, give git its credentials in a step before "Sync".
name: Cartex sync

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

concurrency: cartex-sync

permissions: {}

defaults:
  run:
    shell: bash

env:
  CARTEX_REQUIREMENT: <REQUIREMENT>
  REGISTRY: <FOLDER>
  BRANCH: <BRANCH>

jobs:
  sync:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - name: Install Cartex
        run: pipx install "${CARTEX_REQUIREMENT:?Set it to what pip should install}"
      - uses: actions/checkout@v7
        with:
          ref: <BRANCH>
          fetch-depth: 0
          lfs: true
      # What could be synced is proposed even if the rest failed. The job then fails at the end.
      # A pull request that the job's token opens starts no workflow, so the gate runs here.
      - name: Sync
        run: |
          status=0
          git switch -C cartex/sync
          cartex upstream sync --registry "$REGISTRY" --commit || status=$?
          if [ "$(git rev-parse HEAD)" != "$(git rev-parse "origin/$BRANCH")" ]; then
            GITHUB_ACTIONS='' cartex gate --base "origin/$BRANCH" --registry "$REGISTRY" --bump > "$RUNNER_TEMP/gate.md" || status=$?
            cat "$RUNNER_TEMP/gate.md"
            # A description holds 65,536 characters. The cut is made at the end of a line.
            if [ "$(wc -c < "$RUNNER_TEMP/gate.md")" -gt 60000 ]; then
              printf '%s\n\n' "**This report is incomplete. The log of the sync job has all of it.**"
              head -c 60000 "$RUNNER_TEMP/gate.md" | sed '$d'
            else
              cat "$RUNNER_TEMP/gate.md"
            fi > "$RUNNER_TEMP/description.md"
            git push --force origin cartex/sync
            number=$(gh pr list --head cartex/sync --json number,isCrossRepository --jq 'map(select(.isCrossRepository | not))[0].number // empty')
            if [ -n "$number" ]; then
              gh pr edit "$number" --body-file "$RUNNER_TEMP/description.md"
            else
              gh pr create --base "$BRANCH" --head cartex/sync --title "Sync the upstreams" --body-file "$RUNNER_TEMP/description.md"
            fi
          fi
          exit "$status"
        env:
          GH_TOKEN: ${{ github.token }}
