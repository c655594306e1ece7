"""Install skills from cartridges into projects, and update and audit what is installed.

A cartridge is a signed file that holds skills. Two records in a project say what is installed: the
lock file (`lock_file`), and the receipts in each skills folder (`receipts`, `skills_folder`). Both
can arrive by `git pull`, so they are only claims. `evidence` checks them against signed content,
and `placements` records outside the project what this device installed.

Files reach the disk by one path:

1. `content` turns a verified cartridge, or a folder from git, into the files and receipts to install.
2. `changes.plan` decides which changes can be made, with `planning` for each folder. It only reads.
3. `changes.commit` makes them through `transaction`: all of them, or none.

`project` opens a project, either to read or to change. `operations` plans each install, update and
removal, and reads git repositories through `git_reader` and `git_content`. `listing`, `unmanaged`
and `auditing` report what is there. `failures` lets them all go on after a bad entry.

`hosts` says where each agent program looks for skills, and `loading` what it needs of one.
`comparison` and `git_effects` tell edits from what git or a running skill did. `first_release`
recovers from an install that Cartex's first release left unfinished.
"""

__all__ = [
    "auditing",
    "changes",
    "comparison",
    "content",
    "evidence",
    "failures",
    "first_release",
    "git_content",
    "git_effects",
    "git_reader",
    "hosts",
    "listing",
    "loading",
    "lock_file",
    "operations",
    "placements",
    "planning",
    "project",
    "receipts",
    "skills_folder",
    "transaction",
    "unmanaged",
]
