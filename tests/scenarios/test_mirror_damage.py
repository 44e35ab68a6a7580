"""A mirror whose files are damaged, or whose disk is full."""

import os
import shutil

import pytest

from tests.releasing import PICK, Releasing, lines


def packs(mirror, suffix="pack"):
    return sorted(mirror.glob(f"objects/pack/*.{suffix}"), key=os.path.getmtime)


def overwrite(files, change):
    files = list(files)
    assert files
    for file in files:
        file.chmod(0o644)
        file.write_bytes(change(file.read_bytes()))


def replace_with_a_file(mirror):
    shutil.rmtree(mirror)
    mirror.write_text("")


DAMAGE = {
    "everything deleted": lambda mirror: shutil.rmtree(mirror.parent),
    "emptied": lambda mirror: [file.unlink() for file in mirror.rglob("*") if file.is_file()],
    "a file in its place": replace_with_a_file,
    "no objects": lambda mirror: shutil.rmtree(mirror / "objects"),
    "packs deleted": lambda mirror: [pack.unlink() for pack in packs(mirror)],
    "the first pack deleted": lambda mirror: packs(mirror)[0].unlink(),
    "packs cut short": lambda mirror: overwrite(packs(mirror), lambda old: old[:100]),
    "packs corrupt": lambda mirror: overwrite(
        packs(mirror), lambda old: old[:30] + bytes(len(old) - 50) + old[-20:]
    ),
    "indexes empty": lambda mirror: overwrite(packs(mirror, "idx"), lambda old: b""),
    "refs garbled": lambda mirror: overwrite(mirror.glob("refs/fetched/*"), lambda old: bytes(41)),
    "refs astray": lambda mirror: overwrite(mirror.glob("refs/fetched/*"), lambda old: b"1" * 40 + b"\n"),
    "packed refs garbled": lambda mirror: (mirror / "packed-refs").write_text("nonsense"),
    "head garbled": lambda mirror: overwrite([mirror / "HEAD"], lambda old: b""),
    "config garbled": lambda mirror: overwrite([mirror / "config"], lambda old: b"[core"),
    "stale locks": lambda mirror: [
        ref.with_suffix(".lock").touch() for ref in list(mirror.glob("refs/fetched/*"))
    ],
}


@pytest.fixture
def release(world):
    return Releasing(world)


@pytest.fixture
def pull(release):
    """It has landed, and the mirror has it."""
    pull = release.land({"ops.py": lines(n5="fixed")})
    pull.comment(f"{PICK} --dry-run")
    pull.expect_reply("dry run")
    return pull


@pytest.fixture
def mirror(pull, tmp_path):
    (found,) = tmp_path.glob("bot/mirrors/*.git")
    return found


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_mirror_is_fetched_again_within_seconds(world, release, pull, mirror, damage):
    DAMAGE[damage](mirror)
    pull.comment(PICK)
    pull.expect_reply("the pick onto")
    assert len(release.picks()) == 1


def test_a_corrupt_object_that_the_bot_made_is_made_again(world, release, pull, mirror):
    overwrite(mirror.glob("objects/??/*"), lambda old: old[:10])
    assert release.picked(pull)


def test_an_outage_of_github_costs_no_mirror(world, release, pull, mirror):
    (mirror / "kept").touch()
    world.github.faults.fail("GET", "info/refs", 502)
    assert release.picked(pull)
    assert (mirror / "kept").exists()


@pytest.fixture
def failing_git(tmp_path, monkeypatch):
    """Puts before git a script whose `fetch` fails with the words in the returned file, while that exists."""
    words, script = tmp_path / "words", tmp_path / "bin" / "git"
    script.parent.mkdir()
    script.write_text(
        f'#!/bin/sh\nif [ "$2" = fetch ] && [ -e "{words}" ]; then cat "{words}" >&2; exit 128; fi\n'
        f'exec "{shutil.which("git")}" "$@"\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    return words


def test_work_waits_for_room_on_the_disk_and_leaves_no_half_pack(world, pull, mirror, failing_git):
    failing_git.write_text("fatal: write error: No space left on device\n")
    (half := mirror / "objects/pack/tmp_pack_a1b2c3").touch()
    pull.comment(PICK)
    world.wait(60)
    assert [one.work.failures for one in world.services.queue.backlog(9) if one.work.task == "pick"] == [0]
    assert not half.exists()
    failing_git.unlink()
    world.wait(30)
    pull.expect_reply("the pick onto")


def test_no_reply_shows_the_servers_paths(world, pull, mirror, failing_git, tmp_path):
    failing_git.write_text(f"error: cannot open '{mirror}/objects/pack': Input/output error\n")
    pull.comment(PICK)
    world.wait(3 * 3600)
    said = pull.expect_reply("I gave up", "Input/output error")
    assert tmp_path.name not in said.replace("\\", "")
    assert len(world.take_failures()) == 1
