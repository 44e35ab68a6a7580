"""Listings that release notes need."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

from bot.github.api import Api
from bot.github.payloads import parse_pull
from bot.model.pulls import Pull


def pulls_closed_since(api: Api, since: datetime) -> Iterator[Pull]:
    """A hundred to a request. It includes those that were closed earlier and touched since."""
    listed = map(parse_pull, api.pages("pulls", state="closed", sort="updated", direction="desc"))
    return takewhile(lambda pull: pull.updated_at >= since, listed)
