"""Install skills from cartridges into projects, and update and audit what is installed.

A cartridge is a signed file that holds skills. Two records in a project say what is installed: the
lock file (`lock`), and the receipts in each skills folder (`receipts`, `skills_folder`). Both can
arrive by `git pull`, so they are only claims. `evidence` checks them against signed content, and
`placements` records outside the project what this device installed.

Files reach the disk by one path:

1. `content` turns a verified cartridge, or a folder from git, into the files and receipts to install.
2. `changes.plan` decides which changes can be made, with `planning` for each folder. It only reads.
3. `changes.commit` makes them through `transaction`: all of them, or none.

`project` opens a project, either to read or to change. `packages`, `git_install`, `restoring`,
`updates` and `removal` each make an `install_plan`, which a command can show before it carries it
out. They read through `locked`, `git_reader` and `git_content`. `listing` and `audit` report, the
latter with `release_audit` and `policy_audit`. `failures` lets them all go on after a bad entry.

`hosts` says where each agent program looks for skills, and `loading` what it needs of one.
`comparison`, `skill_audit` and `git_effects` tell edits from what git or a running skill did.
`lock_location` and `lock_paths` make a lock file work on any machine. `first_release` deals with what
Cartex's first release left.
"""

__all__ = [
    "audit",
    "changes",
    "comparison",
    "content",
    "evidence",
    "failures",
    "first_release",
    "git_content",
    "git_effects",
    "git_install",
    "git_reader",
    "hosts",
    "install_plan",
    "listing",
    "loading",
    "lock",
    "lock_location",
    "lock_paths",
    "locked",
    "packages",
    "placements",
    "planning",
    "policy_audit",
    "project",
    "receipts",
    "release_audit",
    "removal",
    "restoring",
    "skill_audit",
    "skills_folder",
    "transaction",
    "unmanaged",
    "updates",
]
