"""Keep what an agent learns, in a memory store's own file or in a cartridge.

Start with `store`, whose `MemoryStore` takes a memory through the OACS life cycle. The others are:

- `files`, which reads and writes the two kinds of file that can hold a store;
- `save_rows`, which adds, merges and lists the memories in a cartridge's unsigned rows;
- `cartridge_history`, which keeps those rows in step with the life cycle;
- `accepted`, this device's log of the unsigned rows that it wrote or merged;
- `codebase`, which identifies the repository that a cartridge's memory is about.
"""

from cartex.agent.memory.codebase import fingerprint_of, salt_path
from cartex.agent.memory.save_rows import (
    ListedMemory,
    MemoryState,
    add_memory,
    list_memories,
    merge_memory,
)

__all__ = [
    "ListedMemory",
    "MemoryState",
    "accepted",
    "add_memory",
    "cartridge_history",
    "codebase",
    "files",
    "fingerprint_of",
    "list_memories",
    "merge_memory",
    "salt_path",
    "save_rows",
    "store",
]
