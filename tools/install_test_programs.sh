#!/bin/sh
# Installs the other programs that the tests run, such as Chromium and cosign, if they are missing.
# When run as root, it installs Debian packages on this machine with apt-get. If micromamba is
# present, it downloads packages from conda-forge into .tools/ in this checkout. It never prompts.
# A test whose program is still missing skips and says how to get it; with CI=true it fails.
set -eu
cd "$(dirname "$0")/.."

# Prints the names of those of the given programs that are not on the PATH.
missing() {
    for program in "$@"; do
        command -v "$program" >/dev/null || printf '%s ' "$program"
    done
}

from_debian=$(missing age chromium firefox-esr curl docker-registry sqlite3)
[ -z "$(missing ssh-agent)" ] || from_debian="$from_debian openssh-client"
[ -z "$(missing bwrap)" ] || from_debian="$from_debian bubblewrap"
if [ -n "$from_debian" ] && command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
    apt-get update -qq
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $from_debian >/dev/null
fi

from_conda=$(missing geckodriver oras cosign actionlint gh)
if [ -n "$from_conda" ] && command -v micromamba >/dev/null; then
    [ -d .tools ] && verb=install || verb=create
    # shellcheck disable=SC2086
    micromamba "$verb" --yes --quiet --prefix "$PWD/.tools" --channel conda-forge $from_conda
fi

# The `skills` installer from npm, which some tests run, needs a newer Node than Cartex does.
if [ ! -x .tools/node/bin/node ] && command -v micromamba >/dev/null &&
    ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)'; then
    micromamba create --yes --quiet --prefix "$PWD/.tools/node" --channel conda-forge 'nodejs>=22.20'
fi
