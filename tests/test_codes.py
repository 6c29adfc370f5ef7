from afhttp.protocol.errors import ERRORS, REJECTIONS, WARNINGS
from tests.harness import provoked


def test_every_code_was_provoked():
    assert provoked["error"] == ERRORS.keys() | REJECTIONS.keys()
    assert provoked["warning"] == WARNINGS.keys()
