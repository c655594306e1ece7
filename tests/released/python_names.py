"""Describe the public Python names of whichever Cartex this interpreter imports.

Run as a script with a folder of artifacts, it prints the description as JSON.
"""

import dataclasses
import enum
import functools
import importlib
import inspect
import json
import pkgutil
import sys
import typing
from pathlib import Path

import cartex

# These belong to returned objects, but only Cartex's own code has a use for them.
INTERNAL_MEMBERS = {
    "Card": {"of"},
    "Coordinate": {"registry_path", "series"},
    "Document": {"facets", "of"},
    "Plan": {"dag", "ids", "leading_to", "running", "starting"},
}
SPECIAL_METHODS = ("__len__", "__str__")


def path_of(definition):
    return f"{definition.__module__}:{definition.__name__}"


def load(path):
    """Import a definition by a path such as `cartex.api:verify`."""
    module, name = path.split(":")
    return getattr(importlib.import_module(module), name)


def _default(value):
    """Write a default without its class's name, which may change."""
    if dataclasses.is_dataclass(value):
        return {
            field.name: _default(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    return repr(value)


def _parameters(function):
    return [
        {"name": parameter.name, "kind": parameter.kind.name}
        | ({} if parameter.default is parameter.empty else {"default": _default(parameter.default)})
        for parameter in inspect.signature(function).parameters.values()
    ]


def _is_from_cartex(definition):
    return str(getattr(definition, "__module__", "")).startswith("cartex.")


def _members(cls):
    """Yield the name and function of each public method and property, and whether it is a method."""
    for name in dir(cls):
        is_public = not name.startswith("_") or name in SPECIAL_METHODS
        if is_public and name not in INTERNAL_MEMBERS.get(cls.__name__, ()):
            member = getattr(cls, name)
            if isinstance(member, property):
                yield name, member.fget, False
            elif isinstance(member, functools.cached_property):
                yield name, member.func, False
            elif inspect.isroutine(member) and _is_from_cartex(member):
                yield name, member, True


def describe(definition):
    """Say what a program may rely on in one function, enum or class."""
    if not inspect.isclass(definition):
        return {"parameters": _parameters(definition)}
    if issubclass(definition, enum.Enum):
        return {"values": {member.name: member.value for member in definition}}
    members = list(_members(definition))
    description = {
        "methods": {name: _parameters(code) for name, code, is_method in members if is_method},
        "properties": [name for name, _, is_method in members if not is_method],
    }
    if dataclasses.is_dataclass(definition):
        description["fields"] = [field.name for field in dataclasses.fields(definition)]
    if _is_from_cartex(definition.__init__):
        description["parameters"] = _parameters(definition)
    return description


def _classes_in(annotation):
    if inspect.isclass(annotation) and _is_from_cartex(annotation):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _classes_in(argument)


def _all_classes():
    """Map names to classes, to resolve annotations whose import only the type checker sees."""
    modules = pkgutil.walk_packages(cartex.__path__, "cartex.")
    return {
        name: value
        for module in modules
        if module.name.startswith("cartex.core.")
        for name, value in vars(importlib.import_module(module.name)).items()
        if inspect.isclass(value) and _is_from_cartex(value)
    }


def _classes_used_by(definition, all_classes):
    annotated = [definition]
    if inspect.isclass(definition):
        annotated += [definition.__init__, *(code for _, code, _ in _members(definition))]
    for item in filter(_is_from_cartex, annotated):
        names = all_classes | vars(sys.modules[item.__module__])
        for annotation in typing.get_type_hints(item, localns=names).values():
            yield from _classes_in(annotation)


def public_names(artifacts):
    """Describe what `cartex` exports, and every class of Cartex that those lead to."""
    exported = {getattr(cartex, name): name for name in dir(cartex)}
    errors = vars(sys.modules[cartex.CartexError.__module__]).values()
    waiting = [
        *exported,
        load("cartex.cli.main:main"),
        *(error for error in errors if inspect.isclass(error) and issubclass(error, Exception)),
        # `Inspection.contents` is annotated with a protocol, and each kind has its own class.
        *(type(cartex.inspect(path.read_bytes()).contents) for path in artifacts.iterdir()),
    ]
    found, all_classes = set(), _all_classes()
    while waiting:
        if (definition := waiting.pop()) not in found:
            found.add(definition)
            waiting += _classes_used_by(definition, all_classes)

    def entry(definition):
        bases = getattr(definition, "__mro__", ())[1:]
        return describe(definition) | {
            "exported_as": exported.get(definition),
            "bases": [path_of(base) for base in bases if base in found or base in (str, Exception)],
        }

    return {path_of(definition): entry(definition) for definition in found}


if __name__ == "__main__":
    print(json.dumps(public_names(Path(sys.argv[1]))))
