"""The rest of the core gives the same results in Chromium as on the device."""

from support import made
from support.oacs import COMPANIONS, conformance_cases
from support.pages import core


def without_sections(report):
    return {key: value for key, value in report.items() if key != "sections"}


def test_the_46_oacs_fixtures(page, site, cli, tmp_path):
    page.goto(f"{site}verify/")
    cases = conformance_cases()
    assert len(cases) == 46
    for data, _ in cases.values():
        files = {str(number): content for number, content in enumerate((data, *COMPANIONS))}
        made.write(tmp_path, files)
        expected = cli("capsule", "inspect", *files, "--json", status=None).lines[0]
        assert {"path": "0"} | without_sections(core(page, "records", files)[0]) == expected
