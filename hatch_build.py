"""A hook for Hatch, the build backend, which puts the site's assets into Cartex's wheel.

It runs tools/build_assets.py, which downloads packages with npm and pip, runs Node and MkDocs, and
writes `build/` and `generator/cartex/_assets`. An installed Cartex then needs no Node or network.
"""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AssetsHook(BuildHookInterface):
    """Hatch finds this class through `hooks.custom` in pyproject.toml."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Build the assets, before Hatch collects the wheel's files."""
        runpy.run_path(str(Path(self.root, "tools", "build_assets.py")))["build_assets"]()
