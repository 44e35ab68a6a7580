"""Stacks on the simulator, with the branches, messages and descriptions that ghstack makes."""

HEADER = "Stack from [ghstack](https://github.com/ezyang/ghstack) (oldest at bottom):"
POISONED = "Update\n\n[ghstack-poisoned]"


def submit(repo, *changes, by="writer", direct=False, body="", start=None):
    """A pull request for each `{path: text}`, lowest first. Each is titled after its first path."""
    repo.grant(by, "write")
    objects, author, pulls = repo.objects, repo.signature(by), []
    fork = parent = repo.sha(start)

    def commit(tree, on, message=POISONED):
        return objects.write_commit(tree, [on], message, author, author)

    for files in changes:
        number = 1 + sum(pull.branch.startswith(f"gh/{by}/") for pull in repo.pulls)
        name, title = f"gh/{by}/{number}", f"Change {next(iter(files))}"
        tree = objects.write_tree(parent, files)
        if direct:
            base = pulls[-1].branch if pulls else repo.default_branch
            head = commit(tree, pulls[-1].head_sha if pulls else fork)
            repo.branch(f"{name}/next", head, by=by)
        else:
            base = f"{name}/base"
            head = commit(tree, repo.branch(base, commit(objects.commit(parent).tree, fork), by=by))
        repo.branch(f"{name}/head", head, by=by)
        pull = repo.propose(repo, f"{name}/head", base, repo.github.user(by), title, body)
        pull.open()
        parent = commit(tree, parent, f"{title}\n\nghstack-source-id: {tree}\nPull-Request: {pull.html_url}")
        repo.branch(f"{name}/orig", parent, by=by)
        pulls.append(pull)
    for pull in () if direct else pulls:
        rows = (f"* {'__->__ ' if one is pull else ''}#{one.number}" for one in reversed(pulls))
        pull.edit(body="\n".join([HEADER, *rows, "", body]))
    return pulls


def submitted(world, *changes, **details):
    return [world.thread(pull) for pull in submit(world.repo, *changes, **details)]


def branch_of(pull, kind):
    return pull.branch.replace("/head", f"/{kind}")


def merge_bots_pull(world, pull, base="main", body=None):
    """The second pull request that another merge bot opens."""
    world.repo.grant("mergebot", "write")
    body = f"ghstack PR number: {pull.html_url} by\n@{pull.user.login}" if body is None else body
    author = world.github.user("mergebot")
    second = world.repo.propose(world.repo, branch_of(pull, "orig"), base, author, pull.title, body)
    second.open()
    return world.thread(second)


def make_ready(*pulls):
    for pull in pulls:
        pull.approve(by="reviewer")
        pull.finish_ci()


def subjects(repo, count):
    """Of trunk's last commits, the oldest first."""
    return [message.partition("\n")[0] for message in reversed(repo.log()[:count])]


def changed(pull):
    return [change.path for change in pull.changes]
