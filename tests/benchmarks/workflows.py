"""Time the check of workflows with 1,000 parallel branches, sound or not, in processor time."""

import json
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cartex
from support.workflows import wide_workflows

TARGET_SECONDS = 1


def main():
    slowest = 0
    for name, workflow, failing in wide_workflows(1000):
        data, start = json.dumps(workflow).encode(), time.process_time()
        properties = cartex.check_plan(data).properties
        seconds = time.process_time() - start
        assert [key for key, found in properties.items() if found.verdict == "fail"] == failing
        assert failing or all(found.ok for found in properties.values())
        print(f"{name:22}{seconds:6.2f} s  {', '.join(failing) or 'sound'}")
        slowest = max(slowest, seconds)
    return slowest > TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(main())
