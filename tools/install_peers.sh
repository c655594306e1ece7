#!/bin/sh
# Installs the heavy outside programs that `make test-peers` runs, under .tools/.
set -eu
cd "$(dirname "$0")/.."
