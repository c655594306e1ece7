"""Plan each operation on a project, so that a command can show it before carrying it out.

`packages` installs from files or by name, and `git_install` from a git repository. `restoring`
installs what the lock file lists, `updates` moves to newer versions, and `removal` uninstalls. Each
returns the plan that `install_plan` defines and carries out.
"""

__all__ = ["git_install", "install_plan", "packages", "removal", "restoring", "updates"]
