"""Let a build reuse the work of the previous build into the same folder.

`store` defines the cache file, which holds digests and summaries. The reusable files themselves
stay in the output folder, which `previous_output` checks and finally replaces. For a large
output it does so through `spare_folder`.
"""

__all__ = ["previous_output", "spare_folder", "store"]
