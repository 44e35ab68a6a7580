"""Every page in headless Chromium."""

import os
import shutil
from contextlib import closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from bot.model.work import Work
from bot.sim.loopback import Loopback
from bot.store.failures import Failures
from bot.web.server import create_web_app
from tests.dashboard.story import BEARER, HOSTILE, TOKEN
from tests.world import REPO

# The HTML does not depend on the database.
pytestmark = pytest.mark.parametrize("story", ["sqlite"], indirect=True)

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
_UNFOLD = "document.querySelectorAll('details').forEach(one => one.open = true)"

# For each piece of text, its contrast with what lies behind it, by WCAG's formula.
_LOWEST_CONTRAST = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    const luminance = colour => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
            .map(c => c / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = one => {
        const colour = getComputedStyle(one).backgroundColor;
        return colour === 'rgba(0, 0, 0, 0)' ? behind(one.parentElement) : colour;
    };
    const hasText = one => [...one.childNodes].some(node => node.nodeType === 3 && node.data.trim());
    return Math.min(...[...document.body.querySelectorAll('*')].filter(hasText).map(one => {
        const ratio = luminance(getComputedStyle(one).color) / luminance(behind(one));
        return Math.max(ratio, 1 / ratio);
    }));
}"""


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "these tests need Chromium on PATH, or its path in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE)


@pytest.fixture(scope="module")
def site(story):
    with closing(Loopback()) as listener:
        services = story.world.services
        settings = services.settings.model_copy(update={"public_url": listener.url})
        listener.serve(create_web_app(replace(services, settings=settings)))
        yield listener.url


@pytest.fixture
def page(browser, site):
    with closing(browser.new_context(base_url=site)) as context:
        context.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield context.new_page()


def test_every_page_is_safe_legible_and_fits_a_phone(story, site, page):
    complaints, requested = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("dialog", lambda dialog: complaints.append(dialog.message))
    page.on("request", lambda request: requested.append(request.url))
    page.set_extra_http_headers(BEARER)
    page.set_viewport_size({"width": 360, "height": 740})
    quoting = set()
    for path in story.pages:
        policy = page.goto(path).headers["content-security-policy"]
        page.evaluate(_UNFOLD)
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        assert page.locator("#planted, script, [style], [onerror], a[href^='javascript']").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate(_LOWEST_CONTRAST) >= 4.5, (path, scheme)
        assert len(backgrounds) == 2
        if HOSTILE in page.inner_text("main"):
            quoting.add(path)
    assert set(story.pages) - quoting == {f"/release/{REPO}", "/shadow"}
    assert complaints == []
    assert all(url.startswith(site) for url in requested)


def tab_to(page, target):
    target.wait_for()
    for _ in range(100):
        page.keyboard.press("Tab")
        if target.evaluate("one => one === document.activeElement"):
            assert target.evaluate("one => getComputedStyle(one).outlineStyle") == "solid"
            return
    pytest.fail(f"Tab never reaches {target}")


def test_the_keyboard_signs_in_and_reaches_a_pull_requests_details(story, page):
    page.goto("/operations")
    tab_to(page, page.get_by_label("Dashboard token"))
    page.keyboard.type(TOKEN)
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Operations").wait_for()

    page.goto(f"/pr/{REPO}/{story.pull.number}")
    tab_to(page, page.get_by_role("link", name="Skip to the content"))
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()
    expect(page.get_by_role("region", name="Case by target")).to_be_hidden()
    tab_to(page, page.locator("summary", has_text="Every case"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Case by target")).to_be_visible()


def test_the_keyboard_searches_pull_requests_and_filters_what_it_found(story, page):
    page.goto(f"/pr/{REPO}")
    tab_to(page, page.get_by_label("Words of a title"))
    for words, key in (("add PLANTED", "Tab"), ("Maintainer", "Enter")):
        page.keyboard.type(words)
        page.keyboard.press(key)
    page.wait_for_url("**author=Maintainer*")
    expect(page.locator("tbody tr")).to_have_count(1)
    tab_to(page, page.get_by_role("link", name="Ready to merge 0"))
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text(
        "by “Maintainer” that matches “add PLANTED” is in this state"
    )


def test_the_keyboard_retries_failed_work_and_signs_out(story, page):
    services = story.world.services
    Failures(services.db).add(Work("sweep", REPO, {"why": HOSTILE}), HOSTILE, services.clock())
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/login")
    page.get_by_label("Dashboard token").fill(TOKEN)
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("link", name="1 piece of work gave up"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("button", name="Retry sweep"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Queued 1 piece of work again.")
    assert "sweep" in [queued.work.task for queued in services.queue.backlog(100)]

    cookies = page.context.cookies()
    page.get_by_role("button", name="Sign out").press("Enter")
    page.get_by_role("link", name="Sign in", exact=True).wait_for()
    page.context.add_cookies(cookies)
    assert page.goto("/operations").status == 401


def test_the_trunk_grid_tells_verdicts_apart_without_colour(page):
    page.goto(f"/trunk/{REPO}")
    icons = page.locator(".matrix td svg")
    looks = icons.evaluate_all("all => all.map(one => [one.ariaLabel, one.firstChild.getAttribute('href')])")
    shapes = dict(looks)
    assert set(shapes) == {"Passed", "Failed", "A cause began"}
    assert len(set(shapes.values())) == len(shapes)


def test_the_keyboard_goes_from_an_errors_text_to_its_job_and_the_pull_request_that_it_hit(story, page):
    def follow(name):
        tab_to(page, page.locator("main").get_by_role("link", name=name).first)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto(f"/causes/{REPO}")
    tab_to(page, page.get_by_role("searchbox"))
    page.keyboard.type("TimeoutError")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    follow("test_fetch")
    expect(page.get_by_role("img", name="Pull requests and other branches")).to_be_visible()
    follow("ci / network")
    expect(page.get_by_role("heading", level=1)).to_have_text("Job ci / network")
    follow(f"Add {HOSTILE}")
    assert page.url.endswith(f"/pr/{REPO}/{story.pull.number}")
