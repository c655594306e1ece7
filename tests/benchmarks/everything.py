"""Run the benchmarks, or those named, and say which missed a target. `make bench` calls this."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def commands():
    work = Path(os.environ.get("WORK") or ROOT / "build/bench")
    skills = os.environ.get("SKILLS", "").split() or [ROOT / "registry/sources"]
    judged = os.environ.get("JUDGED", "").split()
    requests = os.environ.get("REQUESTS", "").split()
    return {
        "verify": [],
        "first_verdict": [],
        "build": [work, *skills, "--sizes", os.environ.get("SIZES") or "1000,10000"],
        "site_cost": [work, *skills] if "CARTEX_0_1" in os.environ else "CARTEX_0_1",
        "scale": [work / "10000/exchange"],
        "first_search": [work / "1000/exchange", work / "10000/exchange"],
        "mirror": [work / "10000"],
        "limits": [],
        "floods": [],
        "plans": [],
        "plan_run": [],
        "workflows": [],
        "capsules": [],
        "push": [],
        "where": [],
        "oci_source": ["--sizes", "100," + (os.environ.get("SIZES") or "1000,10000")],
        "upstream_sync": [],
        "round_trip": skills,
        "mcp_server": [work / "mcp", *skills],
        "policy_install": skills,
        "relevance": judged or "JUDGED, one or more judged collections",
        "skill_requests": requests or "REQUESTS, a folder of skills and a file of requests",
    }


def main(chosen):
    known, missed = commands(), []
    if unknown := set(chosen) - known.keys():
        sys.exit(f"There is no benchmark {min(unknown)}. There are: {', '.join(known)}.")
    for name in chosen or known:
        print(f"\n== {name}", flush=True)
        if isinstance(known[name], str):
            print(f"Skipped. It needs {known[name]}.")
        elif subprocess.run([sys.executable, HERE / f"{name}.py", *known[name]]).returncode:
            missed.append(name)
    return f"\nMissed a target, or failed: {', '.join(missed)}." if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
