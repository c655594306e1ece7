"""Publish skills and plugins for other programs' installers, none of which checks a signature.

`downloads` converts one cartridge into the archives that they fetch. `skills_index` lists those for
`npx skills add`, and `marketplace` lists them for Claude Code and Codex. `offer` puts the lists
together, and gives the commands that install a release. Nothing in this package does any I/O.
"""

__all__ = ["downloads", "git_repository", "marketplace", "naming", "offer", "skills_index"]
