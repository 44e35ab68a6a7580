"""Proposes a cut's replacements as a pull request. The repository's own code is never run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.comments.text import code, count
from bot.config.releases import Edit
from bot.features.shipping import comments
from bot.features.shipping.policy import edited, files_of
from bot.features.shipping.tasks.shipment import Shipment
from bot.git.files import plain_files, read_bytes, with_files
from bot.git.mirror import Mirror
from bot.model.errors import Refusal

_MOST_FILES = 5000


@dataclass(frozen=True, slots=True)
class Chore:
    edits: Sequence[Edit]
    base: str
    branch: str
    """Its pull request is found again by this."""
    title: str
    purpose: str


def propose(shipment: Shipment, chore: Chore, values: Mapping[str, str], start: str | None) -> str:
    """Says what became of it. `start` is the base's tip, for a base that a dry run has not made."""
    ctx = shipment.ctx
    earlier = ctx.github.pulls.where("all", base=chore.base, branch=chore.branch)
    is_new = shipment.makes(chore.branch, missing=not earlier)
    if earlier:
        state = "open" if earlier[0].is_open else "merged" if earlier[0].merged else "closed unmerged"
        return f"#{earlier[0].number} {'was created' if is_new else 'exists already'}, and is {state}"
    with ctx.mirror() as mirror:
        base = mirror.commit(mirror.fetch_commit(start) if start else mirror.fetch_branch(chore.base))
        changed, idle = _apply(mirror, base.tree, chore.edits, values)
        outcome = f"{count(len(changed), 'file')}. {comments.idle_edits(idle)}".strip()
        if not changed:
            return f"there is nothing to propose. {comments.idle_edits(idle)}"
        if shipment.order.dry_run:
            return f"a pull request would change {outcome}"
        if (left := mirror.remote_tip(f"refs/heads/{chore.branch}")) is None:
            tree, bot = with_files(mirror, base.tree, changed), ctx.committer
            commit = mirror.make_commit(tree, [base.sha], f"{chore.title}\n", author=bot, committer=bot)
            mirror.push(commit, f"refs/heads/{chore.branch}", create=True)
        elif mirror.commit(mirror.fetch_commit(left)).subject != chore.title:
            raise Refusal(f"The branch {code(chore.branch)} holds someone else's work, so I left it alone.")
    body = comments.chore_body(chore.purpose, sorted(changed), idle)
    pull = ctx.github.pulls.create(chore.title, body, branch=chore.branch, base=chore.base)
    return f"{f'#{pull.number}' if pull else 'a pull request'} changes {outcome}"


def _apply(
    mirror: Mirror, tree: str, edits: Sequence[Edit], values: Mapping[str, str]
) -> tuple[dict[str, bytes], list[str]]:
    """The files that change, and what the edits that changed nothing looked for."""
    paths, changed, idle = list(plain_files(mirror, tree)), dict[str, bytes](), []
    for edit in edits:
        chosen, before = files_of(edit, paths), dict(changed)
        if len(chosen) > _MOST_FILES:
            raise Refusal(f"{code(', '.join(edit.files))} names more than {_MOST_FILES:,} files.")
        for path in chosen:
            content = changed[path] if path in changed else read_bytes(mirror, tree, path)
            if (new := edited(content, edit, values)) != content:
                changed[path] = new
        if changed == before:
            idle.append(edit.find or edit.regex or "")
    return changed, idle
