"""Keep the import paths of earlier releases working after their modules have moved.

`MOVED` is the table of old and new paths. A finder on `sys.meta_path` answers an import of an old
path from it. Cartex's own code always imports from the new paths.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "client.acs": "agent.acs",
    "client.capsule_import": "agent.capsule_import",
    "core.acx_scan": "core.review.secrets.acx_scan",
    "core.appraisal": "core.review.inspect",
    "core.appraisal:LintReport": "core.review.lint:LintReport",
    "core.appraisal:lint": "core.review.lint:lint",
    "core.artifact": "core.artifacts.base",
    "core.capsule": "core.artifacts.capsule",
    "core.cartridge": "core.artifacts.cartridge",
    "core.cartridge.profile": "core.artifacts.cartridge.lint",
    "core.context": "core.trust.context",
    "core.context:Policy": "core.trust.policy:TrustPolicy",
    "core.description": "core.artifacts.description",
    "core.diagram": "core.review.diagrams",
    "core.diff": "core.review.diff",
    "core.digests": "core.base.digests",
    "core.digraph": "core.base.digraph",
    "core.discovery": "core.artifacts.discovery",
    "core.document": "core.artifacts.json_artifact",
    "core.drafts": "core.review.drafts",
    "core.dsse": "core.signing.dsse",
    "core.facts": "core.review.facts.text",
    "core.findings": "core.base.findings",
    "core.graph": "core.artifacts.graph",
    "core.jsontext": "core.parsing.jsontext",
    "core.keys": "core.signing.keys",
    "core.kinds": "core.base.kinds",
    "core.kinds:Coordinate": "core.base.coordinates:Coordinate",
    "core.lifecycle": "core.artifacts.lifecycle",
    "core.limits": "core.base.limits",
    "core.models": "core.parsing.models",
    "core.names": "core.base.names",
    "core.nesting": "core.parsing.nesting",
    "core.oacs.explain": "core.oacs.capsule_contents",
    "core.oacs.explain:Reference": "core.oacs.capsule_contents:RecordReference",
    "core.oacs.inspection": "core.oacs.records_report",
    "core.oacs.inspection:Access": "core.oacs.records_report:MemoryAccess",
    "core.paths": "core.parsing.paths",
    "core.plan": "core.artifacts.plan",
    "core.profile": "core.artifacts.staffing_profile",
    "core.properties": "core.artifacts.properties",
    "core.rotation": "core.signing.rotation",
    "core.schema_faults": "core.parsing.model_errors",
    "core.secrets": "core.review.secrets",
    "core.specs": "core.base.specs",
    "core.text": "core.parsing.text",
    "core.timestamps": "core.base.timestamps",
    "core.tokens": "core.base.tokens",
    "core.trust_registry": "core.trust.registry",
    "core.verification": "core.verify",
    "core.verification:read_artifact": "core.artifacts.reading:read_artifact",
    "core.verification:read_document": "core.artifacts.reading:read_document",
    "core.versions": "core.base.versions",
    "core.workflow": "core.artifacts.workflow",
    "core.workflow.artifact": "core.artifacts.workflow.artifact",
    "core.workflow.artifact:Seat": "core.artifacts.workflow.artifact:ParticipantSummary",
    "core.yamltext": "core.parsing.yamltext",
    "exchange": "builder",
    "exchange.acx_index": "builder.indexes.acx_index",
    "exchange.artifact_pages": "builder.pages.artifact_pages",
    "exchange.build": "builder.build",
    "exchange.cache": "builder.cache.store",
    "exchange.catalog_pages": "builder.pages.catalog_pages",
    "exchange.client_files": "builder.indexes.client_files",
    "exchange.feeds": "builder.pages.feeds",
    "exchange.jobs": "builder.jobs",
    "exchange.links": "builder.pages.links",
    "exchange.markdown": "builder.pages.markdown",
    "exchange.output": "builder.output",
    "exchange.page_contents": "builder.pages.page_contents",
    "exchange.pages": "builder.pages.site_jobs",
    "exchange.previous": "builder.cache.previous_output",
    "exchange.releases": "builder.releases",
    "exchange.search_index": "builder.indexes.search_index",
    "exchange.serve": "builder.serve",
    "exchange.shell": "builder.pages.shell",
    "exchange.skills_index": "builder.hosts.skills_index",
    "exchange.stamper": "builder.pages.writer",
    "exchange.static_files": "builder.pages.static_files",
    "exchange.templates": "builder.pages.templates",
    "registry.add": "registry.adding.add",
    "registry.batch": "registry.adding.batch",
    "registry.commit": "registry.adding.commit",
    "registry.gate": "gate.check",
    "registry.gate:Arrival": "gate.check:NewRelease",
    "registry.proposal": "gate.pull_request",
    "registry.reading": "registry.release_summary",
    "registry.review": "gate.summary",
    "registry.sources": "registry.adding.sources",
}
"""Old path -> new path, both below `cartex`.

A package takes its modules with it, unless one has a row of its own. `module:name` is a single name
that has a new spelling, or that went somewhere other than the rest of its module.
"""


def _new_path(old: str) -> str | None:
    """Return where the module `old` is now, or None if it has not moved."""
    package, _, module = old.rpartition(".")
    if old in MOVED:
        return MOVED[old]
    return f"{MOVED[package]}.{module}" if package in MOVED else None


class _MovedModuleImporter:
    """Finds and loads a module by its old path."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Claim `name` if it is an old path of a module that exists."""
        new = _new_path(name.removeprefix("cartex.")) if name.startswith("cartex.") else None
        if new is None:
            return None
        from importlib.util import find_spec

        spec = find_spec(f"cartex.{new}")
        if spec is None:
            return None
        is_package = spec.submodule_search_locations is not None
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave it to Python to create the empty module."""

    def exec_module(self, module: ModuleType) -> None:
        """Make the old path give the same objects as the new one."""
        if hasattr(module, "__path__"):
            return  # An old package is empty. Each of its modules comes through here by itself.
        old = module.__name__.removeprefix("cartex.")
        new = import_module(f"cartex.{_new_path(old)}")
        moved_names = [path for path in MOVED if path.startswith(f"{old}:")]
        if not moved_names:
            sys.modules[module.__name__] = new
            return
        vars(module).update({k: v for k, v in vars(new).items() if not k.startswith("_")})
        for path in moved_names:
            new_module, new_name = MOVED[path].split(":")
            value = getattr(import_module(f"cartex.{new_module}"), new_name)
            setattr(module, path.partition(":")[2], value)


def keep_released_paths_importable() -> None:
    """Install the finder. It goes last, so Python asks it only for modules that are not there."""
    sys.meta_path.append(_MovedModuleImporter())
