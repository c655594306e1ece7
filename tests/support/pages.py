"""Driving the Exchange's pages."""

import json

from playwright.sync_api import expect


def pick(page, files):
    payloads = [
        {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        for name, data in files.items()
    ]
    page.locator("input[type=file]").set_input_files(payloads)


def verify_in(page, files):
    """The report that the workbench gives for each file, when all are picked at once."""
    pick(page, files)
    results = page.locator("[data-integrity]")
    expect(results).to_have_count(len(files), timeout=120_000)
    shown = results.evaluate_all(
        """all => all.map(one => [one.dataset.file, one.dataset.integrity, one.checkVisibility(),
            one.querySelector("[data-report]").textContent])"""
    )
    shown.sort(key=lambda row: list(files).index(row[0]))  # The page puts the failures first.
    reports = [json.loads(text) for *_, text in shown]
    assert [row[:3] for row in shown] == [
        [name, report["integrity"], True] for name, report in zip(files, reports, strict=True)
    ]
    return reports


def core(page, operation, files, **options):
    """Call the core in the page's worker, as the page's own scripts do."""
    script = """async ([operation, files, options]) => {
        const { call } = await import(new URL("../assets/runtime.js", location));
        const blobs = Object.entries(files).map(([name, hex]) => [name, new Blob([Uint8Array.fromHex(hex)])]);
        return call(operation, Object.fromEntries(blobs), options);
    }"""
    return page.evaluate(
        script, [operation, {name: data.hex() for name, data in files.items()}, options]
    )
