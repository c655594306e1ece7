"""Write the files of an Exchange (the published static site) that programs read to find artifacts.

Start with `client_files`, which defines the build's jobs for all of them except the search index.
"""

__all__ = ["acx_index", "client_files", "search_index"]
