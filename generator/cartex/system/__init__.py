"""Access to the operating system, shared by every package above `cartex.core`.

The core touches no file, network, clock or environment, so the helpers for those are here. Start
with `files` to read or write one file, `folders` to lock or replace a folder, and `context` to call
the core. `http` is the only module here that opens network connections. `git` runs git, and
`parallel` starts threads and worker processes.
`git_remote` has git fetch someone else's repository, and `git_export` writes out its files.
`proxies` chooses the route of each HTTP request, and `web_login` adds credentials.
"""

__all__ = [
    "atomic_swap",
    "authenticated_cache",
    "certificates",
    "clock",
    "context",
    "exchange_folder",
    "files",
    "folders",
    "git",
    "git_export",
    "git_index",
    "git_merge",
    "git_remote",
    "http",
    "parallel",
    "plain_folder",
    "policies",
    "proxies",
    "records",
    "renames",
    "settings",
    "signed_folder",
    "ssh_agent",
    "web_login",
    "windows",
]
