# Signs what is new, commits it back, and publishes the Exchange to Pages and an OCI registry.
# It needs the secret CARTEX_KEY, and Pages set to deploy from GitHub Actions.
name: Cartex publish

on:
  push:
    branches: [<BRANCH>]
  workflow_dispatch:

concurrency: cartex-publish

permissions: {}

env:
  CARTEX_REQUIREMENT: <REQUIREMENT>
  REGISTRY: <FOLDER>
  OCI_TARGET: <OCI>

jobs:
  publish:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          ref: <BRANCH>
          lfs: true
      - name: Install Cartex
        run: pipx install "${CARTEX_REQUIREMENT:?Set it to what pip should install}"
      # Nothing is published before it is in git, or a later run could sign it anew.
      - name: Sign and commit
        run: |
          cartex add --registry "$REGISTRY" --bump --commit
          git push origin HEAD
        env:
          CARTEX_KEY: ${{ secrets.CARTEX_KEY }}
      - name: Build and push
        run: |
          cartex build --registry "$REGISTRY" --out dist/exchange
          cartex push dist/exchange "oci://${OCI_TARGET,,}"
        env:
          CARTEX_KEY: ${{ secrets.CARTEX_KEY }}
          CARTEX_REGISTRY_USERNAME: <USERNAME>
          CARTEX_REGISTRY_PASSWORD: <PASSWORD>
      # An Exchange has files whose names start with a dot. This version keeps them.
      - uses: actions/upload-pages-artifact@v3
        with:
          path: dist/exchange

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
        uses: actions/deploy-pages@v4
