"""Check what a project has installed, for `cartex audit`. Nothing here writes to the project.

Start with `audit`. It checks each release's key and status with `release_audit`, each skill's files
with `skill_audit`, and the project's policies with `policy_audit`.
"""

__all__ = ["audit", "policy_audit", "release_audit", "skill_audit"]
