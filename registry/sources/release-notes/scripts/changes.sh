#!/bin/sh
# List what changed in a release. Usage: changes.sh [FROM [TO]]
# TO defaults to HEAD, and FROM to the nearest tag before it, or else the start of history.
set -eu

commit() {
    git rev-parse --verify --quiet --end-of-options "$1^{commit}" || {
        echo "changes.sh: not a commit: $1" >&2
        exit 2
    }
}

to=$(commit "${2:-HEAD}")
from=${1:-$(git describe --tags --abbrev=0 "$to^" 2>/dev/null || true)}
if [ -n "$from" ]; then
    base=$(commit "$from")
    range=$base..$to
else
    base=$(git hash-object -t tree /dev/null)
    range=$to
fi

if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
    echo "changes.sh: this clone is shallow, so commits may be missing" >&2
fi

printf '## Commits since %s\n' "${from:-the start}"
git --no-pager log --no-merges --reverse --format='- %s (%h)' "$range" --
printf '\n## Marked as breaking\n'
git --no-pager log --reverse --format='- %s (%h)' --extended-regexp \
    --grep='^BREAKING[ -]CHANGE' --grep='^[a-z]+(\([^)]*\))?!:' "$range" --
printf '\n## Files\n'
git --no-pager diff --stat "$base" "$to" --
