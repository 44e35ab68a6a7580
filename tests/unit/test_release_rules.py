from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.comments.releases.tracker import request_comment, table_comment
from bot.comments.text import COMMENT_LIMIT
from bot.config.releases import parse_changelog
from bot.config.schema import parse_config
from bot.model.commits import Commit, Person
from bot.model.errors import InputError
from bot.model.releases import AuditFinding, Change, Concern, Entry, PickRequest, PickState, Release, Row
from bot.policy.releases.messages import cited_pulls, with_origin
from bot.policy.releases.notes import arrange
from bot.policy.releases.requests import MOST_LINKS, parse_request
from bot.policy.releases.reverts import undone
from bot.policy.releases.versions import belongs_to, branch_version, title_version

HOME = "https://github.com/acme/widgets"
HEADINGS = ("Link to landed trunk PR (if applicable):", "Link to release branch PR:", "Criteria Category:")


def request(trunk, picks, category="docs"):
    return f"{HEADINGS[0]}\n{trunk}\n\n{HEADINGS[1]}\n{picks}\n\n{HEADINGS[2]}\n{category}"


@pytest.mark.parametrize(
    ("branch", "title", "matches"),
    [
        ("release/1.0", "[v1.0.0] Release Tracker", True),
        ("release/1.0", "[v1.0.1] Release Tracker", True),
        ("release/1.4", "[v1.4.0] Release Schedule and Tracker", True),
        ("release/2.14", "[v.2.14.0] Release Tracker", True),
        ("release/1.0", "Release tracker for v1.0.", True),
        ("release/1.0", "Needs torch 2.9: [v1.0.0] Release Tracker", True),
        ("release/2.9", "[v1.0.0] Release Tracker (torch 2.9)", False),
        ("release/1.0", "[v1.1.0] Release Tracker", False),
        ("release/2.1", "[v2.14.0] Release Tracker", False),
        ("release/1.0", "[v11.0.0] Release Tracker", False),
        ("release/1.0.1", "[v1.0.0] Release Tracker", False),
    ],
)
def test_a_tracker_is_matched_by_version(branch, title, matches):
    assert belongs_to(title_version(title), branch_version(branch, "release/")) is matches


@pytest.mark.parametrize(
    ("body", "trunk", "picks"),
    [
        (request("* #12", f"* {HOME}/pull/34"), (12,), (34,)),
        (request("N/A", "- #34"), (), (34,)),
        (request("* 12, 14 and 15", "* PR#34"), (12, 14, 15), (34,)),
        (request(f"* #1, #2 and {HOME}/pull/3/files#r9", "* #4\n* 5"), (1, 2, 3), (4, 5)),
        (request("It came with acme/widgets#12, I think", "none yet"), (12,), ()),
        (request(f"[Fix #99]({HOME}/pull/12)", f"{HOME}/pull/34#issuecomment-56"), (12,), (34,)),
        (request("https://github.com/other/repo/pull/9 other/repo#8", "#34"), (), (34,)),
        (request("#12", "~~#33~~ #34 <!-- #35 -->"), (12,), (34,)),
        (request("#12", "#34", "regression - #56"), (12,), (34,)),
        ("**Link to landed trunk PR:** #12\n**link to release branch pr**: #34", (12,), (34,)),
        (
            "### Link to landed trunk PR (if applicable)\n#12\n### Link to release branch PR\n#34",
            (12,),
            (34,),
        ),
        (f"{HEADINGS[0]} #12\n{HEADINGS[1]} #34\n---\nMerged, like #56", (12,), (34,)),
    ],
)
def test_requests_are_read_as_people_write_them(body, trunk, picks):
    entry = parse_request(body, HOME)
    assert (entry.trunk, entry.picks) == (trunk, picks)


@pytest.mark.parametrize(
    "body",
    [
        "Could #12 make it in?",
        request("*", "*"),
        "> " + request("#12", "#34").replace("\n", "\n> "),
        f"Use this form:\n```\n{request('#12', '#34')}\n```",
    ],
)
def test_talk_about_requests_is_not_a_request(body):
    assert parse_request(body, HOME) is None


NUMBERS = st.lists(st.integers(1, 999_999), unique=True, max_size=5)
LINK_FORMS = (
    "#{}",
    HOME + "/pull/{}",
    HOME.upper() + "/pull/{}/",
    "[the fix](" + HOME + "/pull/{})",
    "see #{}.",
)
FRAGMENTS = (
    *HEADINGS,
    HOME,
    "/pull/",
    "/commit/",
    "#",
    "12",
    "\u0663",
    "\n",
    "```",
    "<!--",
    "~~",
    "[",
    "](",
    "> ",
    "* ",
)


@given(NUMBERS, NUMBERS.filter(bool), st.sampled_from(["\n", "\r\n"]), st.data())
def test_every_link_is_found_however_it_is_laid_out(trunk, picks, newline, data):
    def field(heading, numbers):
        links = [data.draw(st.sampled_from(LINK_FORMS)).format(number) for number in numbers] or ["N/A"]
        gap = data.draw(st.sampled_from([" ", "\u00a0", "\n", "\n* ", "\n\n- "]))
        return data.draw(st.sampled_from(["{}", "**{}**", "## {}"])).format(heading) + gap + gap.join(links)

    body = "\n".join([field(HEADINGS[0], trunk), field(HEADINGS[1], picks), HEADINGS[2], "* critical"])

    assert parse_request(body.replace("\n", newline), HOME) == Entry(
        tuple(trunk), (), tuple(picks), "critical"
    )


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=40).map("".join))
def test_any_text_gives_nothing_or_numbers_that_it_holds(noise):
    entry = parse_request(request(noise, noise, noise), HOME) or Entry()

    assert len(entry.trunk) <= MOST_LINKS
    assert all(0 < number < 10**9 for number in entry.trunk + entry.picks)


@given(st.integers(1, 999_999), st.none() | st.integers(1, 999_999), st.sampled_from(PickState))
def test_the_bots_request_comment_reads_like_anyones(number, pick, state):
    asked = PickRequest(number, "release/1.0", "docs", "ada", "key", state=state, pick=pick)

    assert parse_request(request_comment(asked, HOME), HOME).made_by("ada", None) == asked.entry


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Fix: add\n", "Fix: add\n\n{origin}\n"),
        ("Fix\n\nWhy: it broke,\nand badly.", "Fix\n\nWhy: it broke,\nand badly.\n\n{origin}\n"),
        ("Fix\r\n\r\nCo-authored-by: Bo <b@x>\r\n", "Fix\n\n{origin}\n\nCo-authored-by: Bo <b@x>\n"),
    ],
)
def test_the_origin_line_goes_before_any_trailers(message, expected):
    assert with_origin(message, "abc1234") == expected.format(origin="(cherry picked from commit abc1234)")


@pytest.mark.parametrize(
    ("message", "reverts"),
    [
        ("Undo\n\nThis reverts commit aaaaaaa.", True),
        ("Undo\n\nReverts acme/widgets#12", True),
        ('Revert "Fix add (#12)" (#13)', True),
        ('Back out "Fix add"', True),
        ("Revert #11 and #12 (#13)", True),
        ("Revert D345", True),
        ("Revert a stray change from #12 (#13)", False),
        ("Revert #11 (#12)", False),
        ("Undo\n\nThis reverts commit aaaaaaab.", False),
    ],
)
def test_a_revert_is_recognised_by_its_message(message, reverts):
    ada = Person("Ada", "ada@example.org")
    fix = Commit("a" * 40, "", (), ada, ada, "Fix add (#12)\n\nDifferential Revision: D345")

    assert (fix.sha in undone([fix, Commit("b" * 40, "", (fix.sha,), ada, ada, message)])) is reverts


def test_a_revert_does_not_cite_what_it_undoes():
    assert cited_pulls('Revert "[release/1.0] Fix (#120)" (#140)') == [140]


def test_a_huge_table_fits_one_comment_and_keeps_what_needs_attention():
    landed = [Row(Entry((n,), picks=(n + 5000,)), PickState.LANDED, "<" * 300) for n in range(1, 3000)]
    rows = (*landed, Row(Entry((4242,)), PickState.CONFLICT))
    findings = tuple(AuditFinding(concern, "<" * 300, 1) for concern in Concern for _ in range(100))

    table = table_comment(
        Release("release/1.0", "0" * 40, datetime.now(UTC), rows=rows, findings=findings), (), None
    )

    assert len(table) < COMMENT_LIMIT
    assert "| #4242 |" in table
    assert "more did not fit" in table


CHANGELOG = """
changelog:
  exclude: {labels: [ignore], authors: [dependabot]}
  categories:
    - {title: Arm, labels: ["release notes: arm", "module: arm"], exclude: {labels: [docs]}}
    - {title: Runtime, labels: ["release notes: runtime"]}
    - {title: Other, labels: ["*"]}
"""


@pytest.mark.parametrize(
    ("labels", "login", "section"),
    [
        (["Release notes: ARM"], "ada", "Arm"),
        (["module: arm"], "ada", "Arm"),
        (["module: arm", "release notes: runtime"], "ada", "Runtime"),
        (["release notes: arm", "docs"], "ada", "Other"),
        (["release notes: nxp"], "ada", "Other"),
        (["bug"], "ada", "unlabelled"),
        (["release notes: none", "module: arm"], "ada", None),
        (["release notes: arm", "ignore"], "ada", None),
        ([], "dependabot[bot]", None),
    ],
)
def test_a_change_goes_to_its_section_of_the_notes(labels, login, section):
    change = Change("Fix", 1, "abc", login, login, tuple(labels))

    notes = arrange([change], parse_changelog(CHANGELOG, "release.yml"), "release notes:")

    assert next(iter(notes.sections), "unlabelled" if notes.unlabelled else None) == section


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{phases: {final: [urgent]}}", "not in classes"),
        ("{branch_phases: {release/1.0: final}}", "not in phases"),
    ],
)
def test_a_phase_must_name_what_exists(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_config(f"release: {text}", "lamplighter.yml")
