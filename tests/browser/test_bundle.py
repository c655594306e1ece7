"""The browser's runtime is built from the core as it is now, and holds it as bytecode."""

import runpy
import shutil
import zipfile

from support.outside import ROOT

PACKAGE = ROOT / "generator/cartex"


def runtime_is_current(root):
    return runpy.run_path(str(root / "tools/build_assets.py"))["runtime_is_current"]()


def test_the_bundle_is_not_older_than_the_core():
    assert runtime_is_current(ROOT), "The browser's runtime is out of date. Run `make setup`."


def test_a_change_to_the_core_makes_the_bundle_out_of_date(tmp_path):
    build = runpy.run_path(str(ROOT / "tools/build_assets.py"))
    for path in [
        *build["runtime_inputs"](),
        build["RUNTIME_STAMP"],
        ROOT / "tools/build_assets.py",
    ]:
        copy = tmp_path / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    assert runtime_is_current(tmp_path)
    with (tmp_path / "generator/cartex/core/verify.py").open("a") as file:
        file.write("# A change.\n")
    assert not runtime_is_current(tmp_path)


def test_every_module_of_the_core_is_in_one_pack_as_dateless_bytecode():
    names = []
    for pack in ("boot", "core"):
        with zipfile.ZipFile(PACKAGE / f"_assets/static/runtime/{pack}.zip") as archive:
            for entry in archive.infolist():
                is_hash_based = archive.read(entry)[4] & 1  # See PEP 552.
                assert is_hash_based
                assert entry.date_time[0] == 1980
                names.append(entry.filename)
    sources = (path.relative_to(PACKAGE.parent) for path in (PACKAGE / "core").rglob("*.py"))
    assert sorted(name for name in names if name.startswith("cartex/core/")) == sorted(
        f"{path.as_posix()}c" for path in sources
    )
