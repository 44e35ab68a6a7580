CONFIG = ".github/lamplighter.yml"
GOOD = "commands:\n  mentions: [lamp]\n"
BROKEN = "commands:\n  mentions: [lamp]\n  disabeld: [label]\n"
ERROR = ".github/lamplighter.yml:3: commands.disabeld: unknown key; did you mean 'disabled'?"


def answers_to_lamp(world):
    world.repo.create_labels("bug")
    pull = world.open_pull()
    pull.comment("@lamp label bug")
    return pull


def test_a_broken_file_keeps_the_last_good_one_in_force_and_is_reported(world):
    world.configure(GOOD)
    world.configure(BROKEN)
    pull = answers_to_lamp(world)
    assert pull.labels == ["bug"]
    assert ERROR in pull.status_comment
    world.configure(GOOD)
    world.sweep()
    assert ERROR not in pull.status_comment


def test_a_file_that_broke_before_the_bot_came_is_read_from_history(world):
    with world.github.webhooks.muted():
        world.repo.commit({CONFIG: GOOD})
        world.repo.commit({CONFIG: BROKEN})
    assert answers_to_lamp(world).labels == ["bug"]


def test_the_pull_request_that_would_break_it_is_told_the_line(world):
    pull = world.open_pull(files={CONFIG: BROKEN})

    def check():
        return world.repo.checks.named(pull.head_sha, "Lamplighter / configuration")

    assert ERROR in pull.status_comment
    assert (check().conclusion, ERROR in check().output["summary"]) == ("failure", True)
    pull.push({CONFIG: GOOD})
    assert ERROR not in pull.status_comment
    assert check().conclusion == "success"


def test_a_pull_requests_own_configuration_has_no_effect(world):
    world.repo.create_labels("ci: sev")
    pull = world.open_pull(files={CONFIG: "labels: {protected: []}\n"})
    pull.comment("@pytorchbot label ci: sev")
    pull.expect_reply("write access")
    assert pull.labels == []
