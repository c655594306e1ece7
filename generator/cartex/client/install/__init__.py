"""Install skills from cartridges into projects, and update and audit what is installed.

A cartridge is a signed file that holds skills. Three records say what is installed:

- The project's lock file (`lock`) lists the releases that it should have.
- Each skills folder has receipts (`receipts`) for the files that Cartex wrote there.
- The user's state folder records what this device installed from the lock file (`placements`).

`staging` prepares a change to one skills folder, and `skills_folder` commits it. `project` does so
for the lock file and all its folders together. `packages`, `updates` and `audit` do the work of the
commands, and `hosts` says where each agent program looks for skills.
"""

__all__ = [
    "audit",
    "hosts",
    "lock",
    "packages",
    "placements",
    "project",
    "receipts",
    "skills_folder",
    "staging",
    "updates",
]
