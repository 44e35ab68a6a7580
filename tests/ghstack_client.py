"""Runs the real ghstack against the simulator: `PYTHON ghstack_client.py URL TOKEN USER COMMAND [ARGUMENT]`.

PYTHON is that of an environment with ghstack. Its command line insists on HTTPS and reads `~/.ghstackrc`, so
this calls the same functions itself, and answers their two GraphQL queries from REST.
"""

import asyncio
import sys
from urllib.parse import urlsplit

import ghstack.checkout
import ghstack.github_real
import ghstack.land
import ghstack.shell
import ghstack.submit


class Simulated(ghstack.github_real.RealGitHubEndpoint):
    @property
    def rest_endpoint(self):
        return f"http://{self.github_url}/api/v3"

    async def graphql(self, query, *, owner, name, number=None, **_others):
        if number is None:
            repo = await self.aget(f"repos/{owner}/{name}")
            default = {"name": repo["default_branch"]}
            found = {"id": repo["node_id"], "isFork": repo["fork"], "defaultBranchRef": default}
        else:
            pull = await self.aget(f"repos/{owner}/{name}/pulls/{number}")
            found = {"pullRequest": {"headRefName": pull["head"]["ref"], "closed": pull["state"] != "open"}}
        return {"data": {"repository": found}}


async def run(url, token, user, command, argument=""):
    if urlsplit(url).hostname != "127.0.0.1":
        sys.exit("This is only for the simulator.")
    host = urlsplit(url).netloc
    github = Simulated(token, host, max_retries=1)
    common = {"github": github, "sh": ghstack.shell.Shell(), "remote_name": "origin"}
    pull = argument.replace("http://", "https://")
    try:
        if command == "submit":
            direct = True if argument == "--direct" else None
            options = {"msg": "Update", "username": user, "direct_opt": direct, "check_invariants": True}
            print(*(one.what for one in await ghstack.submit.main(github_url=host, **options, **common)))
        elif command == "checkout":
            await ghstack.checkout.main(pull, **common)
        else:
            await ghstack.land.main(pull, github_url=host, **common)
    finally:
        await github.aclose()


if __name__ == "__main__":
    asyncio.run(run(*sys.argv[1:]))
