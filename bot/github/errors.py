"""GitHub's final answers. Passing faults are `TryLater` instead."""


class GitHubError(Exception):
    """GitHub refused a request, and would refuse it again."""

    def __init__(self, status: int, message: str, request: str) -> None:
        super().__init__(f"GitHub answered {status} to {request}: {message}")
        self.status = status
        self.message = message


class NotFound(GitHubError):
    """404 or 410: absent, expired, or hidden from these credentials."""


class EmptyRepository(GitHubError):
    """409: a repository without a commit says this about any commit or ref."""


class NotInstalled(NotFound):
    """The App has no access to the repository."""
