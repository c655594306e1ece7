"""Find the facts in a text or a file: things that a reviewer should see, and a policy can refuse.

`text` and `files` are the entry points. `hosts` finds network hosts, and `hidden` finds invisible
characters. `download_and_run` finds code that is fetched and run, with the help of `shell` for
command lines, `programs` for Python, JavaScript and PowerShell, and `runners` for commands such as
`npx`. Every search takes time in proportion to the text. Nothing that is found is run or contacted.
"""

KINDS_BY_URGENCY = (
    "download-and-run",
    "hidden-text",
    "hook",
    "tool",
    "waiver",
    "script",
    "binary",
    "host",
)
"""Every kind of fact, the most urgent first."""

__all__ = [
    "KINDS_BY_URGENCY",
    "download_and_run",
    "files",
    "hidden",
    "hosts",
    "programs",
    "runners",
    "shell",
    "text",
]
