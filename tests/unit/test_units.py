"""Runs the cmocka programs, so that one command gives one count."""
import pytest

from support.client import BUILD, ROOT, Client, clean_environment

PROGRAMS = sorted(
    str(path.relative_to(ROOT).with_suffix("")) for path in (ROOT / "tests/unit").glob("*/*.c")
)


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit(program):
    assert "PASSED" in Client(clean_environment()).run(BUILD / program).stderr
