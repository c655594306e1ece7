"""Write a cartridge's signed content into a temporary folder, for an agent to read.

Nothing unsigned is written, because a level is about the ROM alone.
"""

from pathlib import Path

from cartex.agent.level_run.benchmark import require_safe_paths
from cartex.agent.level_run.sandbox import write_tree
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.package import KNOWLEDGE
from cartex.core.parsing import jsontext


def write_cartridge(cartridge: Cartridge, folder: Path, *, hide_evals: bool) -> None:
    """Create `folder` with `skills/`, `plugin/`, `knowledge/` and `memories.json`, where there are any.

    `hide_evals` leaves out each folder called `evals`, where a skill keeps its own answers.
    """
    authored = {
        f"skills/{skill.name}/{file.path}": file
        for skill in cartridge.skills
        for file in skill.files
    }
    if cartridge.plugin:
        authored |= {f"plugin/{file.path}": file for file in cartridge.plugin.files}
    if hide_evals:
        authored = {
            path: file
            for path, file in authored.items()
            if "/evals/" not in path.removeprefix("skills/")
        }
    files = {path: file.read() for path, file in authored.items()}
    for name, stored in cartridge.rom.files.items():
        if name.startswith(KNOWLEDGE):
            files[f"knowledge/{name.removeprefix(KNOWLEDGE)}"] = stored.read()
    if memories := cartridge.rom.memories:
        files["memories.json"] = jsontext.pretty(list(map(jsontext.parse, memories.values())))
    require_safe_paths(files, "the cartridge")
    write_tree(folder, files)
    for path, file in authored.items():
        if file.executable:
            (folder / path).chmod(0o755)
