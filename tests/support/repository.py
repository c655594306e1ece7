"""git, for the tests."""

from support.outside import run


def git(*arguments, cwd=None):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    return run("git", *identity, *arguments, cwd=cwd).stdout.strip()


def commit(cwd=None):
    git("add", "-A", cwd=cwd)
    git("commit", "-qm", "Change", cwd=cwd)
