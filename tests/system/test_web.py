"""The Recommendations page in the real Airflow, in headless Chromium."""

import re
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.markup import NAME, REVIEW, write_markup, write_tips
from tests.scenario import manifest_of
from yelp_pipeline.ingest.load import ingest
from yelp_pipeline.ingest.undo import undo
from yelp_pipeline.refresh.operations import block, resume, rollback, unblock
from yelp_pipeline.refresh.plan import Request
from yelp_pipeline.refresh.runner import refresh
from yelp_pipeline.web import api, pages

pytestmark = pytest.mark.system

# Only a failing test waits this long.
PATIENCE_MS = 120_000
PHONE = {"width": 390, "height": 844}
# What is wider than the page, unless it scrolls on purpose, and short words that a line end splits.
LAYOUT_FAULTS = """html => {
    const faults = html.scrollWidth > html.clientWidth ? ["the page scrolls sideways"] : [];
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    for (let node; (node = texts.nextNode()); ) {
        if (node.parentElement.closest("svg, code, dd, .scrolls")) continue;
        for (const word of node.data.matchAll(/\\b[a-z]{2,14}\\b/gi)) {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            const boxes = [...range.getClientRects()];
            if (boxes.length > 1 || boxes[0]?.right > html.clientWidth) faults.push(word[0]);
        }
    }
    return faults;
}"""


class Visitor:
    """A logged-in browser, with what went wrong in it."""

    def __init__(self, context, up):
        self.up, self.errors, self.hosts = up, [], set()
        context.set_default_timeout(PATIENCE_MS)
        self.page = page = context.new_page()
        context.on("request", lambda request: self.hosts.add(urlsplit(request.url).hostname))
        context.on("console", self.note)
        page.on("pageerror", lambda error: self.errors.append(error.message))
        self.view = page.frame_locator("iframe[title=Yelp]")

        page.goto(f"{up.airflow.url}/recommendations")
        page.locator("[name=username]").fill(up.printed["user"])
        page.locator("[name=password]").fill(up.airflow.password)
        page.locator("[type=submit]").click()
        expect(page.get_by_role("heading", name="Live release")).to_be_visible()
        page.goto(f"{up.airflow.url}/dags")
        page.get_by_role("link", name="Yelp", exact=True).click()
        self.sees("Live release")

    def note(self, message):
        is_mlflow = message.page and message.page.url.startswith(self.up.printed["mlflow_url"])
        if message.type == "error" and not is_mlflow:
            self.errors.append(message.text)

    def start(self):
        self.page.goto(f"{self.up.airflow.url}/plugin/recommendations")
        self.sees("Live release")

    def settle(self):
        """Airflow copies the frame's address to its own, and could undo an earlier click."""
        self.page.wait_for_function("""() => {
            const { pathname, search } = frames[0].location;
            return location.href.endsWith(pathname + search);
        }""")

    def open(self, name):
        self.view.get_by_label("Views").get_by_role("link", name=name).click()
        expect(self.view.locator("[aria-current]")).to_have_text(name)
        self.settle()

    def sees(self, heading):
        expect(self.view.get_by_role("heading", name=heading).first).to_be_visible()
        self.settle()

    def search(self, words):
        self.view.locator("[name=q]").fill(words)
        self.view.get_by_role("button", name="Search").click()

    def read(self, text):
        self.open("Text")
        self.view.get_by_label("The text of a review").fill(text)
        self.view.get_by_role("button", name="Read it").click()
        self.sees("Similar reviews")

    def go(self, path, heading):
        self.view.locator("html").evaluate("(_, path) => { location.href = path }", path)
        self.sees(heading)

    @contextmanager
    def on_a_phone(self):
        before = self.page.viewport_size
        self.page.set_viewport_size(PHONE)
        try:
            yield
        finally:
            self.page.set_viewport_size(before)

    def fits_in_both_themes(self):
        html = self.view.locator("html")
        assert html.evaluate(LAYOUT_FAULTS) == []
        for theme, background in ("dark", "rgb(11, 17, 30)"), ("light", "rgb(246, 247, 249)"):
            self.page.emulate_media(color_scheme=theme)
            expect(html).to_have_css("color-scheme", theme)
            expect(html).to_have_css("background-color", background)

    def new_tab(self, link):
        with self.page.context.expect_page() as opening:
            self.view.get_by_role("link", name=link, exact=True).click()
        return opening.value


@pytest.fixture(scope="module")
def browser_visitor(request):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH.")
    up = request.getfixturevalue("published")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        # This answers the browser's prompt for MLflow's login.
        login = {"username": up.printed["user"], "password": up.airflow.password}
        login["origin"] = up.printed["mlflow_url"]
        yield Visitor(browser.new_context(http_credentials=login), up)
        browser.close()


@pytest.fixture
def visitor(browser_visitor):
    browser_visitor.start()
    yield browser_visitor
    assert browser_visitor.errors == []
    assert browser_visitor.hosts - {None} == {"127.0.0.1"}


def test_every_route_refuses_a_request_without_a_login(published):
    paths = [route.path for router in (api.router, pages.router) for route in router.routes]
    with httpx2.Client(
        base_url=f"{published.airflow.url}/recommendations", trust_env=False
    ) as http:
        for headers in ({}, {"Authorization": "Bearer expired"}):
            answers = {http.get(path, headers=headers, timeout=120).status_code for path in paths}
            assert answers == {401}
    with_token = published.airflow.http.get("/recommendations/api/overview")
    assert with_token.json()["live"]["release_id"] == published.live.id


def test_users_data_needs_a_role_above_viewer(published):
    [(user_id,)] = published.live.connect().sql("SELECT min(user_id) FROM review_scores").fetchall()
    query = {"id": user_id, "release": published.live.id, "batch": 1, "text": "Lovely"}
    closed = ["users", "user", "api/users", "api/user", "api/similar-reviews"]
    closed += ["report", "audit-docs", "data-docs"]
    with published.page_as("viewer") as viewer, published.page_as("user") as user:
        for path in closed:
            assert user.get(path, params=query).status_code == 200, path
            refusal = viewer.get(path, params=query)
            assert refusal.status_code == 403 and "role User" in refusal.json()["fix"], path
        for path in "", "api/overview", "restaurants":
            assert viewer.get(path).status_code == 200, path


def test_a_person_moves_an_alias_in_mlflow(visitor):
    # The test has a model of its own, because other tests share this home's champions.
    model, alias = {"name": "trial"}, {"name": "trial", "alias": "champion"}
    with visitor.page.context.new_page() as page, visitor.up.mlflow as mlflow:

        def call(method, route, **options):
            return mlflow.request(method, f"/api/2.0/mlflow/{route}", **options).raise_for_status()

        call("POST", "registered-models/create", json=model)
        try:
            for _ in range(2):
                call("POST", "model-versions/create", json=model | {"source": "models:/rating/1"})
            call("POST", "registered-models/alias", json=alias | {"version": "1"})

            page.goto(f"{visitor.up.printed['mlflow_url']}/#/models/trial")
            row = page.get_by_role("row").filter(has_text="Version 2")
            row.get_by_role("button", name="Add").last.click()
            dialog = page.get_by_role("dialog")
            dialog.get_by_role("combobox").fill("champion")
            dialog.get_by_role("combobox").press("Enter")
            dialog.get_by_role("heading").click()
            dialog.get_by_role("button", name="Save aliases").click()
            expect(row).to_contain_text("champion")
            moved = call("GET", "registered-models/alias", params=alias).json()
            assert moved["model_version"]["version"] == "2"
        finally:
            call("DELETE", "registered-models/delete", json=model)


def test_mlflow_opens_on_the_runs_and_shows_a_readable_card(visitor):
    server = visitor.up.printed["mlflow_url"]
    with visitor.page.context.new_page() as page:
        page.goto(server)
        page.get_by_role("link", name="yelp-pipeline", exact=True).click()
        expect(page.get_by_text(re.compile(r"^refresh \d")).first).to_be_visible()
        page.goto(f"{server}/#/models/rating/versions/1")
        figure = r"^This version: -?[\d.]+ \(-?[\d.]+ to -?[\d.]+\)$"
        expect(page.get_by_role("listitem").filter(has_text=re.compile(figure))).to_be_visible()


def test_a_person_uses_every_view(visitor):
    view = visitor.view
    expect(view.get_by_text("Synthetic data")).to_be_visible()
    expect(view.locator("article.model")).to_have_count(4)

    visitor.open("User")
    view.locator(".items a").first.click()
    visitor.sees("Recommended")
    expect(view.locator("[data-rank]")).to_have_count(10)
    expect(view.locator(".map [id^=pin-]")).to_have_count(10)
    view.locator("[data-rank] summary").first.click()
    expect(view.locator("[data-rank] .bars").first).to_be_visible()

    name = view.locator("[data-rank] a").first.inner_text()
    visitor.open("Restaurant")
    view.locator("[name=q]").fill(name)
    expect(view.locator("datalist option").first).to_have_attribute("value", name)
    visitor.search(name)
    visitor.sees("Best matches")
    view.get_by_role("link", name=name).first.click()
    for heading in ("Sentiment over time", "Topics", "Cluster", "Similar by content"):
        visitor.sees(heading)

    visitor.read(view.locator(".review").first.inner_text())
    expect(view.locator("#sentiment mark").first).to_be_visible()
    expect(view.locator("#similar li")).to_have_count(5)

    visitor.open("API")
    view.get_by_role("button", name="Try it").first.click()
    expect(view.locator("body")).to_contain_text('"healthy"')


def test_the_links_lead_to_data_docs_the_report_mlflow_and_the_dag_run(visitor):
    view, manifest = visitor.view, manifest_of(visitor.up.live)
    view.get_by_role("link", name="Data Docs", exact=True).click()
    visitor.sees("Data Docs")
    visitor.start()
    view.locator("summary", has_text="Batch 1").click()
    view.get_by_role("link", name="Data Docs of batch 1").click()
    visitor.sees("Data Docs: batch-1")
    visitor.start()

    with visitor.new_tab("Report") as report:
        expect(report.get_by_role("heading", name="Sample user")).to_be_visible()
    with visitor.new_tab("MLflow run") as mlflow:
        expect(mlflow.get_by_text(manifest["mlflow_run_ids"]["refresh"]).first).to_be_visible()

    view.get_by_role("link", name="DAG run").click()
    expect(visitor.page).to_have_url(re.compile("/dags/yelp_refresh/runs/"))
    expect(visitor.page.get_by_text(manifest["dag_run_id"]).first).to_be_visible()


def test_the_page_follows_airflow_s_theme(visitor):
    for theme in ("dark", "light"):
        visitor.page.emulate_media(color_scheme=theme)
        expect(visitor.view.locator("html")).to_have_css("color-scheme", theme)


def test_every_view_on_a_phone(visitor):
    view, live = visitor.view, visitor.up.live
    label = visitor.page.get_by_role("link", name="Yelp", exact=True).get_by_text("Yelp")
    assert label.evaluate("label => label.scrollWidth <= label.clientWidth")
    query = "SELECT source, min(user_id) FROM recommendations WHERE source <> 'personal' GROUP BY 1"
    users = dict(live.connect().sql(query).fetchall())
    with visitor.on_a_phone():
        visitor.fits_in_both_themes()
        expect(view.locator("body")).not_to_contain_text(re.compile(r"\u22120\.0+\b"))
        for source in "friends", "popular":
            visitor.go(f"user?id={users[source]}", users[source])
            expect(view.locator("[data-rank] .badge", has_text=source).first).to_be_visible()
            visitor.fits_in_both_themes()

        visitor.open("Restaurant")
        visitor.search("Restaurants, and")
        visitor.sees("Best matches")
        view.get_by_role("link", name="Next").click()
        expect(view.locator("footer")).to_contain_text("21 to ")
        visitor.settle()
        visitor.fits_in_both_themes()

        visitor.read("We won't be back.\n" * 277 + "Too cold.")
        expect(view.locator(".bars th").first).to_have_text("“won't be back”")
        visitor.fits_in_both_themes()

        visitor.go(f"report?release={live.id}", "Sample user")
        visitor.fits_in_both_themes()
        visitor.go("data-docs?batch=1", "Data Docs")
        expect(view.locator(".sample").first).to_be_visible()
        expect(view.locator("body")).not_to_contain_text("[fail]")
        visitor.fits_in_both_themes()
        view.get_by_role("link", name="Back to the overview").click()
        visitor.sees("Live release")


def test_a_publish_and_a_rollback_show_at_once_and_markup_stays_text(visitor, tmp_path):
    view, settings, before = visitor.view, visitor.up.settings, visitor.up.live
    author = write_markup(tmp_path, before)
    regular = write_tips(tmp_path, before)
    [(blocked, name)] = (
        before.connect().sql("SELECT business_id, name FROM restaurants LIMIT 1").fetchall()
    )
    batch = ingest(settings, tmp_path).batch_id
    try:
        published = refresh(settings, Request(retrain=False))
        visitor.open("User")
        visitor.search(author)
        visitor.sees("Recommended")
        expect(view.locator("#changes")).to_contain_text(before.id)
        view.get_by_role("link", name=NAME, exact=True).click()
        visitor.sees("Best reviews")
        expect(view.locator("h1")).to_have_text(NAME)
        expect(view.locator(".review")).to_have_text(REVIEW)
        visitor.read(REVIEW)
        expect(view.locator(".marked")).to_have_text(REVIEW)
        expect(view.locator("#similar .review").first).to_have_text(REVIEW)
        expect(view.locator("main img, main script, main u")).to_have_count(0)
        with visitor.on_a_phone():
            visitor.go(f"user?id={regular}", regular)
            reason = view.locator("[data-rank] p", has_text="which you gave").first.inner_text()
            cited = view.locator("#history li", has=view.locator(".badge"))
            expect(
                cited.filter(has_text=re.search("like (.*), which", reason)[1]).first
            ).to_be_visible()
            view.get_by_role("link", name="Older").click()
            expect(view.locator("#history footer")).to_contain_text("201 to ")
            visitor.fits_in_both_themes()
        visitor.start()
        expect(view.locator(".heading")).to_contain_text(published.release_id)

        rollback(settings)
        visitor.page.reload()
        expect(view.locator(".heading")).to_contain_text(before.id)

        block(settings, [blocked])
        with visitor.on_a_phone():
            visitor.start()
            expect(view.locator("#blocked")).to_contain_text(name)
            visitor.fits_in_both_themes()
            visitor.go(f"restaurants?q={blocked}", "Best matches")
            expect(view.locator(".items .badge", has_text="blocked")).to_be_visible()
        unblock(settings, [blocked])
    finally:
        undo(settings, batch)
        resume(settings)
