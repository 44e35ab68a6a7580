"""From a view to HTML."""

from functools import partial
from urllib.parse import quote, urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.comments.text import count
from bot.web.dashboard import formats
from bot.web.dashboard.access import dashboard_token, form_key, is_authorised, services_of
from bot.web.dashboard.marks import icon, mark, status

_SECTIONS = {
    "Pull requests": "/pr/",
    "Trunk": "/trunk/",
    "Incidents": "/incidents/",
    "Flakes": "/flakes/",
    "Causes": "/causes/",
    "Backends": "/backends/",
    "Releases": "/release/",
}

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    icon=icon,
    job_link=formats.job_link,
    link=formats.link,
    log_link=formats.log_link,
    mark=mark,
    status=status,
    plot=formats.plot,
    stack=formats.stack,
    sections=_SECTIONS,
)
_templates.tests.update(web_address=formats.is_web_address)
_templates.filters.update(
    amount=formats.amount,
    counted=count,
    duration=formats.duration,
    highlight=formats.highlight,
    markdown=formats.markdown,
    markdown_blocks=formats.markdown_blocks,
    number=formats.number,
    quoted=formats.quoted,
    relative=formats.relative,
    size=formats.size,
)


def root_of(request: Request) -> str:
    """The path under which a proxy serves the bot, if its public address has one."""
    return urlsplit(services_of(request).settings.public_url or "").path


def render(request: Request, template: str, *, code: int = 200, **values: object) -> HTMLResponse:
    bot = services_of(request)
    query = request.scope["query_string"].decode(errors="replace")
    html = _templates.get_template(f"{template}.html").render(
        code=code,
        root=root_of(request),
        here=quote(request.scope["path"], errors="replace") + (f"?{query}" if query else ""),
        now=bot.clock(),
        repo=getattr(request.state, "repository", None),
        signed_in=is_authorised(request),
        form_key=partial(form_key, request),
        can_sign_in=bool(dashboard_token(bot)),
        shadow_mode=bot.settings.shadow,
        **values,
    )
    # Foreign text may hold half of a surrogate pair.
    return HTMLResponse(html.encode(errors="replace"), code)
