#!/bin/sh
# Builds the Exchange that `make demo` serves, from the repository's root and with no network.
# It signs a copy of the starter registry with a throwaway key, so the checkout stays clean.
set -eu
work=build/demo

rm -rf "$work"
mkdir -p "$work"
cp -R registry demo/upstream "$work"
cp demo/cartex-policy.toml "$work/registry"

# This repository stands in for someone else's. It has a plugin and two skills.
(
    export GIT_CONFIG_GLOBAL=/dev/null  # Your own settings could ask to sign the commit.
    cd "$work/upstream"
    git init -q -b main
    git add -A
    git -c user.name=Demo -c user.email=demo@example.org commit -qm "Add a plugin and two skills"
)

cartex keygen "$work/key.pem"
cartex upstream add community "file://$PWD/$work/upstream" --registry "$work/registry"
echo "The policy denies download-and-run, so the build will leave out quick-setup."
cartex build --registry "$work/registry" --key "$work/key.pem" --out dist/exchange
