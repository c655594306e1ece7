"""Build the files that `cartex build` copies into every site: the manual, the page templates, the
scripts, and the runtime that runs Cartex's Python core in a browser.

This script downloads pinned packages with npm and pip, and runs Node and MkDocs. It keeps each part
in `build/`, and rebuilds a part only when its inputs have changed. It then deletes and rewrites
`generator/cartex/_assets`.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build"
ASSETS = ROOT / "generator" / "cartex" / "_assets"
RUNTIME_STAMP = ASSETS / "runtime.stamp"
WASM, SITE = ROOT / "wasm", ROOT / "site"
# MkDocs renders this page with site/theme/shell.html. The result is the frame (header, footer and
# styles) that `cartex build` puts around each page outside the manual.
# Its links to the root all start with one long run of "../", which the build can find and replace.
SHELL_PAGE = "_/_/_/_/_/shell"
LINK_TO_FOLDER = re.compile(r'(<(?:a|link) [^>]*?href="[^":#?]*?)(?:/|(?<=\.))(?=["#])')
WASM_PLATFORM = ("--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14")


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    """Run a program. Exit with advice if it is not installed, and raise if it fails."""
    program = shutil.which(command[0])
    if program is None:
        sys.exit(
            f"Building Cartex needs {command[0]}. Install Node 20 or later, or use a built wheel."
        )
    environment = os.environ | {"NO_MKDOCS_2_WARNING": "1", "PIP_ROOT_USER_ACTION": "ignore"}
    subprocess.run([program, *command[1:]], cwd=cwd, env=environment, check=True)


def digest_of(inputs: Iterable[Path]) -> str:
    """Return one digest of this script, and of the names and contents of the files in `inputs`."""
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for path in sorted(path for path in inputs if path.is_file()):
        digest.update(path.relative_to(ROOT).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def cached_folder(name: str, inputs: Iterable[Path], fill: Callable[[Path], None]) -> Path:
    """Return the folder `build/NAME`, having `fill` write it anew if the inputs have changed.

    The file `build/NAME.stamp` records the digest of the inputs and of this script.
    """
    digest = digest_of(inputs)
    folder, stamp = WORK / name, WORK / f"{name}.stamp"
    if not (folder.is_dir() and stamp.is_file() and stamp.read_text() == digest):
        stamp.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        stamp.write_text(digest)
    return folder


def install_npm_packages(folder: Path) -> None:
    """Install in `folder` the npm packages that the runtime is built from."""
    for name in ("package.json", "package-lock.json"):
        shutil.copy(WASM / name, folder)
    run("npm", "ci", "--omit=dev", "--ignore-scripts", "--silent", cwd=folder)


def unpack_wheels(folder: Path, requirements: str, *options: str) -> None:
    """Unpack in `folder` exactly the packages that the file `wasm/REQUIREMENTS` lists."""
    pip = (sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile")
    run(*pip, "--only-binary=:all:", "--target", folder, *options, "-r", WASM / requirements)


def install_wheels(folder: Path) -> None:
    """Unpack in `folder` the Python packages that the core imports in the browser."""
    unpack_wheels(folder, "requirements.txt", *WASM_PLATFORM)
    # PyYAML has no wasm wheel. Its Python files work alone, and are the same in every wheel.
    unpack_wheels(folder, "requirements-host.txt", "--upgrade")


def install_build_tools(folder: Path) -> None:
    """Unpack pyodide-build in `folder`, for Pyodide's Python and not for this machine's."""
    # Even with --python-version, pip compares a package's minimum Python with the one it runs on.
    unpack_wheels(folder, "requirements-build.txt", *WASM_PLATFORM, "--ignore-requires-python")


def runtime_inputs() -> list[Path]:
    """Return the files of this repository that the browser's runtime is built from."""
    package = ROOT / "generator" / "cartex"
    return [
        *WASM.glob("*.*"),
        WASM / "types" / "bridge.d.ts",
        package / "__init__.py",
        package / "moved.py",
        *(package / "core").rglob("*.py"),
    ]


def runtime_is_current() -> bool:
    """Return whether the runtime in `_assets` was built from the core as it is now."""
    return RUNTIME_STAMP.is_file() and RUNTIME_STAMP.read_text() == digest_of(runtime_inputs())


def build_runtime() -> Path:
    """Build the browser's runtime with wasm/build.mjs, and return its folder."""
    npm = cached_folder("npm", WASM.glob("package*.json"), install_npm_packages)
    wheels = cached_folder("wheels", WASM.glob("requirements*.txt"), install_wheels)
    tools = cached_folder("tools", [WASM / "requirements-build.txt"], install_build_tools)
    return cached_folder(
        "runtime",
        runtime_inputs(),
        lambda out: run("node", WASM / "build.mjs", npm / "node_modules", wheels, tools, out),
    )


def build_manual(folder: Path) -> None:
    """Render the manual as HTML in `folder`.

    MkDocs links to a page by its folder, which an object store can't serve. Such links are changed
    to name the `index.html` in the folder.
    """
    run(sys.executable, "-m", "mkdocs", "build", "--quiet", "--strict", "--site-dir", folder)
    for page in folder.rglob("*.html"):
        html = page.read_text(encoding="utf-8")
        page.write_text(LINK_TO_FOLDER.sub(r"\1/index.html", html), encoding="utf-8", newline="")


def manual_pages() -> list[dict[str, str]]:
    """Return the address, title and plain text of each manual page, for the site's search index."""
    pages = []
    for path in sorted(SITE.glob("docs/**/*.md")):
        name = path.relative_to(SITE).as_posix().removesuffix(".md").removesuffix("/index")
        if not name.endswith(SHELL_PAGE):
            title, _, text = path.read_text(encoding="utf-8").partition("\n")
            # Code blocks make poor excerpts, so they are dropped, and then Markdown's markup is.
            prose = re.sub(r"(?ms)^```.*?^```$", "", text)
            text = re.sub(r"\]\([^)]*\)|[#|`*\[]|-{3,}", "", prose)
            pages.append({"url": f"{name}/index.html", "title": title.lstrip("# "), "text": text})
    return pages


def remove_indentation(template: Path) -> None:
    """Remove a template's indentation and blank lines, which every page of a site would repeat.

    So a template can't indent the lines of a `pre` element. The values that it prints keep theirs.
    """
    lines = map(str.strip, template.read_text(encoding="utf-8").splitlines())
    template.write_text("".join(f"{line}\n" for line in lines if line), "utf-8", newline="")


def build_assets() -> None:
    """Build each part that is out of date, and replace `_assets` with the result."""
    runtime = build_runtime()
    manual = cached_folder(
        "manual",
        [ROOT / "mkdocs.yml", *SITE.glob("docs/**/*"), *SITE.glob("theme/**/*")],
        build_manual,
    )
    shutil.rmtree(ASSETS, ignore_errors=True)
    unused = shutil.ignore_patterns(
        "_", "*.map", "sitemap.*", "404.html", "lunr", "workers", "images"
    )
    shutil.copytree(manual, ASSETS / "static" / "docs", ignore=unused)
    shutil.copytree(runtime, ASSETS / "static" / "runtime")
    shutil.copy(WORK / "runtime.stamp", RUNTIME_STAMP)
    shutil.copytree(SITE / "assets", ASSETS / "static" / "assets")
    shutil.copytree(SITE / "templates", ASSETS / "templates")
    (ASSETS / "manual.json").write_text(json.dumps(manual_pages()))
    shutil.copy(manual / SHELL_PAGE / "index.html", ASSETS / "shell.html")
    for template in (ASSETS / "shell.html", *ASSETS.glob("templates/*.html")):
        remove_indentation(template)


if __name__ == "__main__":
    build_assets()
