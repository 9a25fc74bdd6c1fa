"""Open the site that `make book` built in headless Chromium (set CHROMIUM if it is not on PATH)."""

import os
import re
import shutil
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urldefrag

import pytest

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[1]
SITE = ROOT / "_build" / "html"
PAGES = re.findall(r"book/([\w-]+)", (ROOT / "_toc.yml").read_text())
PHONE = {"width": 360, "height": 740}

UNTYPESET = """() => [...document.querySelectorAll('article .math')]
    .filter(e => !e.querySelector('mjx-container')
                 || e.querySelector('mjx-merror, mjx-mtext[style*=red]'))
    .map(e => e.textContent)"""
PROSE = """() => {
    const article = document.querySelector('article').cloneNode(true);
    article.querySelectorAll('pre, code, .math').forEach(e => e.remove());
    return article.textContent;
}"""
BAD_IMAGES = """() => [...document.querySelectorAll('article img')]
    .filter(e => !e.naturalWidth || !e.alt || e.alt.endsWith('.png')).map(e => e.src)"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def origin():
    assert SITE.is_dir(), "build the site first: make book"
    handler = partial(QuietHandler, directory=SITE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # the other tests run without it

    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, origin):
    """A tab that fails its test if it asks for anything outside the site, or missing from it."""
    page = browser.new_page(base_url=origin)
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(origin), refuse)
    page.on("response", lambda response: response.status < 400 or faults.append(response.url))
    yield page
    page.close()
    assert faults == []


@cache
def anchors(path):
    return set(re.findall(r'\bid="([^"]*)"', path.read_text(encoding="utf-8")))


def exists(link):
    address, anchor = map(unquote, urldefrag(link))
    path = SITE / address
    return path.is_file() and (not anchor or anchor in anchors(path))


@pytest.mark.parametrize("name", PAGES)
def test_page(page, origin, name):
    page.set_viewport_size(PHONE)
    page.goto(f"book/{name}.html")
    page.evaluate("MathJax.startup.promise")
    page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")

    assert page.evaluate(UNTYPESET) == []
    assert re.findall(r".{0,30}(?:\$|\\[a-z]+|`|:::).{0,30}", page.evaluate(PROSE)) == []
    assert page.locator(".stderr, .traceback, .problematic").all_text_contents() == []
    assert page.evaluate(BAD_IMAGES) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    links = page.evaluate("[...document.links].map(a => a.href)")
    inside = {link.removeprefix(origin) for link in links if link.startswith(origin)}
    assert [link for link in inside if not exists(link)] == []
    if (ROOT / f"book/{name}.ipynb").exists():
        assert f"_sources/book/{name}.ipynb" in inside


def test_search_finds_a_chapter(page):
    page.goto("search.html?q=Sinkhorn")
    page.locator("#search-results a[href*='3-2-random-design']").first.wait_for()


def test_the_phone_menu_leads_to_the_ledger_and_the_ledger_to_the_evidence(page):
    page.set_viewport_size(PHONE)
    page.goto("book/index.html")
    page.locator(".primary-toggle:visible").click()
    page.locator(".bd-sidenav a:visible", has_text="The ledger").click()
    page.locator(".verdict a[href*='#verdict-lemma-5-1-c']").first.click()
    assert "Lemma 5.1(c)" in page.locator(".verdict:target").text_content()


def test_the_theme_follows_the_reader(page):
    backgrounds = []
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        page.goto("book/index.html")
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        backgrounds.append(int(re.search(r"\d+", colour)[0]))
    assert backgrounds[0] > 200 and backgrounds[1] < 50
