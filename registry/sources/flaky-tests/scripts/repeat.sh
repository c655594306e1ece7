#!/bin/sh
# Run a command COUNT times, keep the output of the runs that fail, and exit 1 if any did.
set -u

usage() {
    echo "usage: repeat.sh COUNT COMMAND [ARGUMENT...]" >&2
    exit 2
}

[ $# -ge 2 ] || usage
case $1 in '' | 0* | *[!0-9]*) usage ;; esac
count=$1
shift
if ! command -v "$1" >/dev/null; then
    echo "repeat.sh: no such command: $1" >&2
    exit 2
fi

logs=$(mktemp -d) || exit 2
trap 'exit 130' INT
failed=0
run=1
while [ "$run" -le "$count" ]; do
    if (RUN=$run "$@") >"$logs/$run.log" 2>&1 </dev/null; then
        rm "$logs/$run.log"
    else
        echo "run $run exited $?: $logs/$run.log"
        failed=$((failed + 1))
    fi
    run=$((run + 1))
done

echo "$failed of $count runs failed"
[ "$failed" -eq 0 ] || exit 1
rmdir "$logs"
