"""The page in Chromium. Skipped where there is none."""

import shutil

import networkx as nx
import pytest

from pyg_gcn import train

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
playwright = pytest.importorskip("playwright.sync_api")

NAMES = {
    0: "<script>",
    1: "</script><script>document.title = 'ran'</script>",
    2: "<img src=x onerror=\"document.title = 'ran'\">",
    33: "Zoë 好",
}
# Where the plot's middle is in the window, and how much of the graph it spans.
VIEW = """() => {
    const view = Bokeh.index.get_one(Bokeh.documents[0].get_model_by_name("plot"));
    const {left, top} = view.el.getBoundingClientRect(), {x, y, width, height} = view.frame.bbox;
    const {start, end} = view.model.x_range;
    return {x: left + x + width / 2, y: top + y + height / 2, span: end - start};
}"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = {"task": "cluster", "clusters": 2, "out": str(tmp_path_factory.mktemp("run"))}
    return train(config, data=nx.relabel_nodes(nx.karate_club_graph(), NAMES))


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, run):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))
    page.on("request", lambda call: call.url.startswith("http") and problems.append(call.url))
    page.goto(run.report.as_uri())
    yield page
    assert (problems, page.title()) == ([], "2 clusters in the graph")
    page.close()


def point_at_the_middle(page):
    page.locator("#graph").scroll_into_view_if_needed()
    view = page.evaluate(VIEW)
    page.mouse.move(view["x"], view["y"], steps=3)
    return view


@pytest.mark.parametrize("node", NAMES.values())
def test_a_node_is_found_and_shows_its_name_and_cluster_as_text(page, run, node):
    cluster = run.predict().prediction[node]
    page.get_by_label("Find a node").fill(node.upper().replace("Ë", "E"))
    playwright.expect(page.get_by_role("status")).to_contain_text(f"{node} · cluster: {cluster}")
    point_at_the_middle(page)
    values = page.locator(".bk-tooltip-row-value")
    playwright.expect(values.nth(0)).to_have_text(node)
    playwright.expect(values.nth(1)).to_have_text(cluster)


def test_several_matches_are_offered_and_none_is_said(page):
    box, status = page.get_by_label("Find a node"), page.get_by_role("status")
    box.fill("script")
    status.get_by_role("button", name="<script>", exact=True).click()
    playwright.expect(status).to_contain_text("<script> · cluster")
    box.fill("nobody")
    playwright.expect(status).to_have_text("No such node.")


def test_the_wheel_zooms_with_ctrl(page):
    playwright.expect(page.get_by_label("Find a node")).to_be_enabled()
    before = point_at_the_middle(page)["span"]
    page.keyboard.down("Control")
    page.mouse.wheel(0, -300)
    page.wait_for_timeout(300)
    assert page.evaluate(VIEW)["span"] < 0.9 * before
