"""Every hard page, with no flags. `make repeat` does the same with many seeds."""

import pytest

from tests.harness import codes
from tests.site import cases

_CONVERTED = [name for name in cases.names() if name.split("-")[0] in ("A8", "A9", "A10", "A11", "A12", "A13", "A15")]


@pytest.mark.parametrize("name", cases.names())
def test_the_page_is_read_right(client, server, name):
    case = cases.build(name, server, seed=0)
    result = client.fetch(case.url)
    assert case.faults(result) == []
    if case.prompt_ms:
        assert "readiness_timeout" not in codes(result)
        assert result.trace.capture_reason == "wait_satisfied"


@pytest.mark.parametrize("name", _CONVERTED)
def test_a_browser_that_isolates_every_site_reads_the_same(client, server, name):
    case = cases.build(name, server, seed=1)
    result = client.fetch(case.url, render="always", want="content", browser_args="--site-per-process")
    assert case.faults(result, check_path=False) == []
