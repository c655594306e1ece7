"""Parse, check and explain the records of OACS, the Open Agent Context Standard.

OACS is a JSON format for the context that agents share. Its records are memories, evidence, rules,
grants of permission and so on. A capsule is a record that lists the ids of those that one agent
hands to another. `acs` is OACS's own program, which keeps records in a database called a store.
This package accepts records as the standard defines them, and also as `acs` prints them. It works
on bytes in memory, and never opens a store or runs `acs`.

Start with `records_report`, which does the work of `cartex capsule inspect`. The other modules are:

- `reading`, `records` and `models`, which find the records in a file and validate their fields;
- `checks`, `hashes` and `leaks`, which check one record's fields, hashes and private values;
- `grants`, which decides what an actor (an agent or a person) may do;
- `life_cycle` and `memory_history`, which take memories from proposed to forgotten, and log it;
- `capsule_contents` and `prompt`, which describe a capsule to a person and to a language model.
"""

__all__ = [
    "capsule_contents",
    "checks",
    "grants",
    "hashes",
    "leaks",
    "life_cycle",
    "memory_history",
    "models",
    "prompt",
    "reading",
    "records",
    "records_report",
]
