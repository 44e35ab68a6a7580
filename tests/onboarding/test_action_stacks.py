"""Stacks, where each event starts from nothing."""

from tests.onboarding.workflow import replies
from tests.stacking import make_ready, subjects, submit

FILES = {
    ".github/lamplighter.yml": "{merge: {enabled: true}, stacks: {open_orig_pulls: true}}",
    ".github/merge_rules.yaml": "[{name: all, patterns: ['*'], approved_by: [reviewer]}]",
}


def test_a_merge_goes_on_when_ci_ends_beneath_it_and_the_rest_gets_its_orig_pull(action):
    repo = action.repo
    repo.commit(FILES)
    first, second, third = submit(repo, {"a.py": "1\n"}, {"b.py": "1\n"}, {"c.py": "1\n"})
    first.approve(by="reviewer")
    run = first.start_run()
    make_ready(second)
    action.miss()
    action.github.advance(2)
    second.comment("@pytorchbot merge")
    action.hear()
    assert "on #1, the jobs that are still running" in replies(second)[0]
    run.finish()
    action.hear()
    assert subjects(repo, 2) == ["Change a.py (#1)", "Change b.py (#2)"]
    assert first.merged and second.merged

    third.merge()
    action.miss()
    action.sweep()
    assert [(pull.branch, pull.base, len(pull.commits)) for pull in repo.pulls[3:]] == [
        ("gh/writer/3/orig", "main", 1)
    ]
