import pytest

from bot.config.codeowners import parse_codeowners
from bot.config.reading import decode
from bot.features.flakes.policy import owners_of

RULES = """\
# The last match decides.
*                  @acme/core
*.js               @web  # Everywhere
/backends/arm      @ada @bo
/backends/arm/old
docs/*             @writer
fixtures/          @keeper
/with\\ space/      mail@example.org
/pages/[id]/       @router
"""


@pytest.mark.parametrize(
    ("test", "owners"),
    [
        ("backends/arm/test/test_add.py::Add::test_int[a/b.js]", ("@ada", "@bo")),
        ("backends/armour/test_add.py::test_add", ("@acme/core",)),
        ("backends/arm/old/test_add.py::test_add", ()),
        ("test_add (widgets.backends.arm.test_add.Add)", ("@ada", "@bo")),
        ("backends.arm.test_add.Add.test_int", ("@ada", "@bo")),
        ("site/app/menu.js::opens", ("@web",)),
        ("docs/test_links.py::test_all", ("@writer",)),
        ("docs/deep/test_links.py::test_all", ("@acme/core",)),
        ("a/fixtures/b/test_it.py::test_it", ("@keeper",)),
        ("with space/test_it.py::test_it", ("mail@example.org",)),
        ("pages/[id]/test_it.py::test_it", ("@router",)),
    ],
)
@pytest.mark.parametrize("saved", [RULES.encode(), b"\xef\xbb\xbf" + RULES.replace("\n", "\r\n").encode()])
def test_a_tests_owners_are_those_of_the_last_rule_for_its_file(saved, test, owners):
    assert owners_of(test, parse_codeowners(decode(saved, "CODEOWNERS"), "CODEOWNERS")) == owners
