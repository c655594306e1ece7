"""Write a JSON Schema in `schemas/` for each of Cartex's own file formats, from its pydantic model.

`make generated` runs this script, and a test fails if the schemas are out of date. The script
writes only in that folder.
"""

from pathlib import Path

from cartex.agent.level_run.benchmark import BenchmarkFile
from cartex.author.settings import CapsuleSettings, CartridgeSettings
from cartex.client.install.lock_file.lock import LockFile
from cartex.client.install.placements import PlacementsFile
from cartex.client.install.receipts import Receipts
from cartex.client.sources.device import HistoryFile, SourcesFile
from cartex.core.artifacts.capsule.model import Bundle
from cartex.core.artifacts.cartridge.harness import Host
from cartex.core.artifacts.cartridge.scan import Waivers
from cartex.core.artifacts.plan.model import PlanFields, PlanFile
from cartex.core.exchange.catalog import CatalogShard, CatalogTop, LevelsFile
from cartex.core.exchange.merkle import Node
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.exchange.root import Root
from cartex.core.level.issue import Outcomes
from cartex.core.oacs.memory_history import StoredHistory
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import Model
from cartex.core.policy.model import PolicyFile
from cartex.core.signing.rotation import RotationFile
from cartex.core.trust.key_files import KeysFile
from cartex.registry.layout import Config
from cartex.registry.ledger import StatusFile
from cartex.registry.takedowns import TakedownsFile

MODELS: dict[str, type[Model]] = {
    "capsule-1": Bundle,
    "capsule-toml-1": CapsuleSettings,
    "cartex-toml-1": Config,
    "cartridge-toml-1": CartridgeSettings,
    "catalog-1": CatalogTop,
    "catalog-shard-1": CatalogShard,
    "exchange-1": Root,
    "history-1": HistoryFile,
    "host-1": Host,
    "installed-1": Receipts,
    "keys-1": KeysFile,
    "levels-1": LevelsFile,
    "lock-1": LockFile,
    "manifest-1": Node,
    "memory-1": StoredHistory,
    "outcomes-1": Outcomes,
    "benchmark-1": BenchmarkFile,
    "placed-1": PlacementsFile,
    "plan-1": PlanFile,
    "plan-source-1": PlanFields,
    "policy-toml-1": PolicyFile,
    "publisher-keys-1": PublisherKeys,
    "registry-status-1": StatusFile,
    "rotation-1": RotationFile,
    "sources-1": SourcesFile,
    "takedowns-1": TakedownsFile,
    "waivers-1": Waivers,
}


def schemas() -> dict[str, bytes]:
    """Return the content of each schema file, by its name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": jsontext.pretty(dialect | model.model_json_schema())
        for name, model in MODELS.items()
    }


if __name__ == "__main__":
    folder = Path(__file__).resolve().parents[1] / "schemas"
    folder.mkdir(exist_ok=True)
    for file, content in schemas().items():
        (folder / file).write_bytes(content)
