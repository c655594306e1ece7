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
    """The report that the workbench gives for each file."""
    reports = []
    for name, data in files.items():
        pick(page, {name: data})
        result = page.locator(f'[data-integrity][data-file="{name}"]')
        expect(result).to_be_visible()
        reports.append(json.loads(result.locator("[data-report]").text_content()))
        assert result.get_attribute("data-integrity") == reports[-1]["integrity"]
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
