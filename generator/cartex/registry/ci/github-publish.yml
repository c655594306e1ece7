# Signs what is new, commits it back, and publishes the Exchange to Pages and an OCI registry.
# Set Pages to deploy from GitHub Actions. Limit the environment `cartex` to the main branch, and
# give it these secrets:
#   CARTEX_KEY         The signing key.
#   CARTEX_DEPLOY_KEY  If the branch is protected, a deploy key that may bypass its ruleset.
name: Cartex publish

on:
  push:
    branches: [<PATTERN>]
  workflow_dispatch:

concurrency: cartex-publish

permissions: {}

defaults:
  run:
    shell: bash

env:
  CARTEX_REQUIREMENT: <REQUIREMENT>
  REGISTRY: <FOLDER>

jobs:
  publish:
    runs-on: ubuntu-latest
    environment: cartex
    permissions:
      contents: write
    steps:
      - name: Install Cartex
        run: pipx install "${CARTEX_REQUIREMENT:?Set it to what pip should install}"
      - uses: actions/checkout@v7
        with:
          ref: <BRANCH>
          lfs: true
          # Without this secret, git uses the job's token, which can't push to a protected branch.
          ssh-key: ${{ secrets.CARTEX_DEPLOY_KEY }}
      # Cartex uses a cache only if the signing key authenticates it, and hashes each reused file.
      - uses: actions/cache@v6
        with:
          key: cartex-build-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: cartex-build-
          path: |
            dist/exchange
            ~/.cache/cartex/builds
            ~/.cache/cartex/sources
      # Nothing is published before it is in git, or a later run could sign it anew.
      - name: Sign and commit
        run: |
          cartex add --registry "$REGISTRY" --bump --commit
          git push origin HEAD || {
            echo "::error::If the branch is protected, set CARTEX_DEPLOY_KEY. If it has moved on, the next run will publish this."
            exit 1
          }
        env:
          CARTEX_KEY: ${{ secrets.CARTEX_KEY }}
      - name: Build
        run: |
          cartex build --registry "$REGISTRY" --out dist/exchange || {
            echo "Building again without the cached output, in case that is damaged."
            rm -rf dist/exchange
            cartex build --registry "$REGISTRY" --out dist/exchange
          }
        env:
          CARTEX_KEY: ${{ secrets.CARTEX_KEY }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: dist/exchange
          include-hidden-files: true # Agents find the skills under .well-known.

  pages:
    needs: publish
    runs-on: ubuntu-latest
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5

  # This is a job of its own, so that its failure fails the run but doesn't stop the site.
  oci:
    needs: publish
    runs-on: ubuntu-latest
    environment: cartex
    permissions:
      packages: write
    env:
      OCI_TARGET: <OCI>
    steps:
      - name: Install Cartex
        run: pipx install "${CARTEX_REQUIREMENT:?Set it to what pip should install}"
      - uses: actions/download-artifact@v8
        with:
          name: github-pages
      - name: Push
        run: |
          mkdir exchange
          tar -xf artifact.tar -C exchange
          target=${OCI_TARGET,,}
          # GitHub allows repository names that OCI doesn't, such as ".github" and "skills-".
          if [[ ! ${target##*/} =~ ^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*$ ]]; then
            target=${target%/*}/exchange-$GITHUB_REPOSITORY_ID
          fi
          cartex push exchange "oci://$target"<OPTIONS>
        env:
          CARTEX_KEY: ${{ secrets.CARTEX_KEY }}
          CARTEX_REGISTRY_USERNAME: <USERNAME>
          CARTEX_REGISTRY_PASSWORD: <PASSWORD>
