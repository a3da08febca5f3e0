"""The viewer, in a real Chromium."""

import http.client
import json
import os
import re
import shutil
import tomllib
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
VIEWS = ["feed", "review", "todos", "agent", "health"]
REFUNDS = "Refunds go back to the original card"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


def address(machine):
    return machine.json("ui", "--no-open")["url"]


@pytest.fixture
def visit(browser, machine):
    """Opens a view. No page may raise an error, break its own policy, or ask for anything beyond its origin."""
    contexts, faults = [], []

    def open_view(view="feed", **options):
        url = address(machine)
        origin = f"http://{urlsplit(url).netloc}/"
        contexts.append(browser.new_context(**{"locale": "en-US", **options}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on(
            "console",
            lambda line: (
                re.search("Security Policy|Trusted", line.text) and faults.append(line.text)
            ),
        )
        page.on(
            "request", lambda request: request.url.startswith(origin) or faults.append(request.url)
        )
        page.goto(f"{url}#{view}")
        expect(page.locator("main > *")).to_be_visible()
        return page

    yield open_view
    for context in contexts:
        context.close()
    assert faults == []


def remember(machine, text, *flags):
    return machine.json("remember", text, *flags)["id"]


def converse(machine, prompt, answer, session="s1"):
    """A turn through the hooks, with no wait: the page must notice it. Returns the prompt's context."""
    context = machine.hook("UserPromptSubmit", session=session, prompt=prompt)
    machine.hook("Stop", session=session, last_assistant_message=answer)
    return context


def record(machine, number):
    return machine.json("get", number)[0]


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def texts(page):
    return page.locator("main .card .text")


def test_the_feed_is_live_and_narrows_to_a_project_or_session(machine, visit):
    page = visit()
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    converse(
        machine,
        "Add a coupon field to the checkout",
        "The checkout takes coupons now.",
        session="monday",
    )
    converse(machine, "Translate the receipt", "The receipt is in French too.", session="tuesday")
    expect(texts(page).filter(has_text="The receipt is in French too.").first).to_be_visible()
    remember(machine, "Posts are written in Markdown", "--project", "blog")
    expect(texts(page).first).to_have_text("Posts are written in Markdown")
    remember(machine, "I like short answers", "--global")
    expect(texts(page).first).to_have_text("I like short answers")

    page.get_by_label("Project").select_option("shop")
    expect(page.locator("main")).to_contain_text("Translate the receipt")
    expect(page.locator("main")).not_to_contain_text("Markdown")
    press(page, "Session monday")
    expect(page.locator("main")).not_to_contain_text("receipt")
    expect(page.locator("main")).to_contain_text("The checkout takes coupons now.")

    machine.run("stop")
    expect(page.get_by_role("alert")).to_contain_text("The service has stopped")


def test_a_long_feed_comes_a_page_at_a_time(machine, visit):
    machine.load({"text": f"Parcel {number} was sent", "kind": "turn"} for number in range(100))
    page = visit()
    expect(texts(page)).to_have_count(60)
    press(page, "Show more")
    expect(texts(page)).to_have_count(100)


def test_search_gives_reasons_and_takes_filters(machine, visit):
    remember(machine, REFUNDS)
    remember(machine, "Never make refunds on a Sunday", "--kind", "rule")
    remember(machine, "The logo is green")
    page = visit()
    page.get_by_role("searchbox").press_sequentially("refunds")
    # There is no model, so nothing can have been found by its meaning.
    expect(page.locator(".why .mark")).to_have_text(["its words", "its words"])
    press(page, "Note")
    expect(texts(page)).to_have_text([REFUNDS])
    expect(page.locator("mark")).to_have_text("Refunds")
    page.get_by_role("searchbox").fill("zebra")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


@pytest.mark.parametrize("flags", [[], ["--global"]], ids=["project", "global"])
def test_a_record_is_edited_pinned_superseded_and_forgotten(machine, visit, flags):
    old = remember(machine, "Deploy on Fridays", "--kind", "decision", *flags)
    home = record(machine, old)["project"]
    page = visit()
    panel = page.get_by_role("dialog")

    def rewrite(action, text):
        press(panel, action)
        panel.get_by_role("textbox").fill(text)
        press(panel, "Save")
        expect(panel.locator(".whole > .text")).to_have_text(text)

    texts(page).click()
    rewrite("Edit", "Deploy on Thursdays")
    expect(panel.locator(".earlier")).to_contain_text("Deploy on Fridays")
    press(panel, "Pin")
    expect(panel.get_by_role("button", name="Unpin")).to_be_visible()
    assert (record(machine, old)["text"], record(machine, old)["pinned"]) == (
        "Deploy on Thursdays",
        True,
    )

    rewrite("Supersede", "Every merge goes live")
    new = record(machine, record(machine, old)["superseded_by"])
    assert (new["text"], new["kind"], new["project"]) == ("Every merge goes live", "decision", home)

    press(panel, "Forget")
    expect(panel).to_contain_text("erased for good")
    assert record(machine, new["id"])["status"] == "active"
    press(panel, "Forget")
    expect(panel).to_be_hidden()
    machine.refused("get", new["id"])


def test_forgetting_lists_what_it_rewords_and_changes_nothing_else(machine, visit):
    converse(machine, "Fix the cart. Never deploy to Zanzibar.", "The cart is fixed.")
    page = visit()
    page.locator(".card", has=page.locator(".kind.rule")).click()
    panel = page.get_by_role("dialog")
    press(panel, "Forget")
    expect(panel.locator("section").filter(has_text="lose that text")).to_contain_text(
        "Fix the cart"
    )
    press(panel, "Forget")
    expect(panel).to_be_hidden()
    assert machine.texts("list") == ["The cart is fixed.", "Fix the cart. [forgotten]."]


def test_a_record_shows_its_sources_and_neighbours(machine, visit):
    converse(machine, "Always store prices as integer cents.", "Understood, cents it is.")
    page = visit()
    expect(page.locator("main")).to_contain_text("Understood, cents it is.")
    page.locator(".card", has=page.locator(".kind.rule")).click()
    sections = page.get_by_role("dialog").locator("section")
    expect(sections.filter(has_text="Drawn from").locator(".kind")).to_have_text("Message")
    expect(sections.filter(has_text="Around it")).to_contain_text("Understood, cents it is.")


def test_review_settles_a_conflict(machine, visit):
    old = remember(machine, "The staging database listens on port 5432")
    new = remember(machine, "The staging database listens on port 6543")
    page = visit("review")
    expect(page.locator(".concern h2")).to_have_text("These may not both hold")
    press(page, "Keep the newer")
    expect(page.get_by_text("Nothing needs a look")).to_be_visible()
    assert record(machine, old)["superseded_by"] == new


def test_todos_are_added_ticked_and_reopened(machine, visit):
    remember(machine, REFUNDS)
    page = visit("todos")
    page.get_by_role("textbox").fill("Reject expired coupons")
    page.keyboard.press("Enter")
    expect(texts(page)).to_have_text(["Reject expired coupons"])
    assert "Reject expired coupons" in machine.run("context")
    page.get_by_role("checkbox").click()
    expect(page.get_by_text("No open todos")).to_be_visible()
    assert machine.texts("list", "--kind", "todo") == []
    page.get_by_role("checkbox").click()
    expect(page.get_by_text("No open todos")).to_be_hidden()
    assert machine.texts("list", "--kind", "todo") == ["Reject expired coupons"]


def test_the_agents_view_is_what_the_hooks_give(machine, visit):
    prompt = "Why does parse_invoice_total round down?"
    said = "parse_invoice_total must round down, because the tax office does"
    # Old enough that their ages read the same a moment later. The brief has the last session, not the first.
    machine.load(
        [
            {"text": "Never commit to main", "kind": "rule", "created_at": "2024-03-01T12:00:00Z"},
            {
                "text": said,
                "kind": "turn",
                "session": "first",
                "created_at": "2024-03-02T12:00:00Z",
            },
            {
                "text": "Make the logo green",
                "kind": "turn",
                "session": "last",
                "created_at": "2024-03-03T12:00:00Z",
            },
        ]
    )
    page = visit("agent")
    page.get_by_role("textbox").fill(prompt)
    shown = [page.locator(f".{part} pre").text_content() for part in ("brief", "recalled")]
    assert "Never commit to main" in shown[0] and said in shown[1]
    assert shown == [
        machine.hook("SessionStart", session="monday", source="startup"),
        converse(machine, prompt, "It must.", session="monday"),
    ]

    page.reload()
    page.get_by_text("Session monday").click()
    expect(page.locator("details h2")).to_contain_text(["At the start", "With a prompt"])
    expect(page.locator("details .text")).to_have_text(
        ["Never commit to main", "Make the logo green", said]
    )
    page.get_by_role("link", name="Health").click()
    expect(page.get_by_role("img", name=re.compile("New records: [1-9]"))).to_be_visible()
    expect(page.get_by_role("img", name=re.compile("Tokens injected: [1-9]"))).to_be_visible()


def test_settings_are_saved(machine, visit):
    remember(machine, "Never commit to main", "--kind", "rule")
    page = visit("health")
    page.get_by_label("Tokens in the brief").fill("800")
    page.get_by_label("Excluded folders").fill("~/private/**\n")
    page.get_by_label("Pause").check()
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved")
    saved = tomllib.loads((machine.data / "config.toml").read_text())
    assert saved == {
        "context": {"budget": 800},
        "capture": {"exclude": ["~/private/**"]},
        "model": {"name": "none"},
    }
    assert machine.hook("SessionStart", source="startup") == ""
    page.get_by_role("link", name="Agent's view").click()
    expect(page.get_by_text("memcore is paused")).to_be_visible()


def test_saving_undoes_no_pause_or_exclusion_and_takes_no_invalid_pattern(machine, visit):
    page = visit("health")
    page.get_by_label("Excluded folders").fill("~/a/[b")
    machine.run("pause")
    machine.configure('[capture]\nexclude = ["~/clients"]\n')
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("is not a pattern")
    page.get_by_label("Excluded folders").fill("~/a")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved")
    assert tomllib.loads((machine.data / "config.toml").read_text())["capture"]["exclude"] == [
        "~/a",
        "~/clients",
    ]
    assert machine.json("status")["paused"]


def test_stored_markup_stays_text(machine, visit):
    markup = '<img src="/planted" onerror="window.ran = 1"><script>window.ran = 1</script> `<i>x</i>` **<u>y</u>**'
    fields = {"title": markup, "tags": ["<u>tag</u>"], "files": ["<u>file"], "session": "<u>s</u>"}
    machine.load({"text": f"{markup} {kind}", "kind": kind, **fields} for kind in ("rule", "todo"))
    planted = "body script, body u, code i, img[src*=planted]"
    for view in ("review", "todos", "agent", "feed"):
        page = visit(view)
        expect(page.locator("main")).to_contain_text('<img src="/planted"')
        assert page.locator(planted).count() == 0
    page.get_by_role("searchbox").fill("<img planted (")
    page.locator("mark").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("<script>window.ran = 1</script>")
    assert page.locator(planted).count() == 0 and page.evaluate("window.ran") is None


def test_the_keyboard_is_enough(machine, visit):
    remember(machine, REFUNDS)
    remember(machine, "The logo is green")
    page = visit()
    expect(texts(page)).to_have_count(2)
    for keys, text in (("jj", REFUNDS), ("k", "The logo is green")):
        page.keyboard.type(keys)
        expect(page.locator(".card:focus .text")).to_have_text(text)
    page.keyboard.type("/refunds")
    expect(texts(page)).to_have_text([REFUNDS])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(REFUNDS)
    page.keyboard.press("Escape")
    expect(page.locator("main .card")).to_be_focused()
    page.keyboard.press("3")
    expect(page.get_by_role("heading", name="Todos", exact=True)).to_be_visible()


def test_language_and_theme_follow_the_browser_until_chosen(machine, visit):
    remember(machine, "退款必须原路返回")
    remember(machine, "The logo is green")
    page = visit(locale="zh-CN", color_scheme="dark")
    expect(page.get_by_role("link")).to_have_text(["动态", "待审", "待办", "智能体视角", "状态"])
    page.get_by_role("searchbox").fill("退款")
    expect(texts(page)).to_have_text(["退款必须原路返回"])
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 19, 24)")
    press(page, "主题")
    press(page, "English")
    expect(page.get_by_role("link").first).to_have_text("Feed")
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 249)")


def test_nothing_overflows_a_phone(machine, visit):
    long = "unbroken" * 30
    fields = {"title": long, "files": [f"src/{long}.ts"], "tags": [long[:60]], "session": long}
    machine.load(
        {"text": f"{kind} {long}\n```\n{long}\n```", "kind": kind, **fields}
        for kind in ("rule", "todo")
    )
    spare = "element => element.clientWidth - element.scrollWidth"
    for view in reversed(VIEWS):
        page = visit(view, viewport={"width": 340, "height": 700})
        expect(page.locator(".card, pre, .settings").first).to_be_visible()
        assert page.locator("html").evaluate(spare) == 0, view
    texts(page).first.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert page.get_by_role("dialog").evaluate(spare) == 0


class Client:
    """Requests to the viewer from outside a browser, where any header can be set."""

    def __init__(self, machine):
        self.url = urlsplit(address(machine))
        self.token = parse_qs(self.url.query)["token"][0]

    def ask(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.url.netloc, timeout=60)
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def post(self, path, body, **headers):
        return self.ask(
            "POST", path, json.dumps(body), **{"Authorization": f"Bearer {self.token}", **headers}
        )


def test_only_its_own_address_with_the_token_is_answered(machine):
    remember(machine, REFUNDS)
    client, listing = Client(machine), {"scope": {"all": True}, "request": {}}
    assert client.url.hostname == "127.0.0.1"
    assert REFUNDS in client.post("/v1/list", listing).text
    assert client.ask("GET", "/").status == client.ask("GET", "/?token=wrong").status == 401
    for headers, status in (
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": f"example.com:{client.url.port}"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ):
        assert client.post("/v1/list", listing, **headers).status == status, headers
        assert client.post("/settings", None, **headers).status == status, headers
    policy = client.ask("GET", f"/?token={client.token}").getheader("content-security-policy")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
        policy.split("; ")
    )
    assert "unsafe" not in policy


def test_the_page_cannot_set_a_command_or_read_a_key(machine):
    key = "a-key-for-this-test"
    (machine.data / "keys").mkdir()
    (machine.data / "keys/distiller").touch(mode=0o600)
    (machine.data / "keys/distiller").write_text(key)
    machine.configure(
        '[distiller]\nprovider = "openai"\nurl = "http://127.0.0.1:1/own-address"\ndaily_calls = 0\n'
    )
    client, before = Client(machine), (machine.data / "config.toml").read_text()
    settings = json.loads(client.post("/settings", None).text)
    assert set(settings) == {"paused", "budget", "memories", "threshold", "exclude"}
    for extra in ({"program": "true"}, {"distiller": {"program": "true"}}):
        assert client.post("/settings", settings | extra).status == 400
    assert (machine.data / "config.toml").read_text() == before
    status = client.post("/v1/status", {"scope": {"all": True}}).text
    assert "openai" in status and key not in status and "own-address" not in status
    assert client.ask("GET", "/assets/..%2Fkeys%2Fdistiller").status == 404
    for operation in ("distil", "ask", "import", "change_project"):
        assert (
            client.post(f"/v1/{operation}", {"scope": {"all": True}, "request": {}}).status == 403
        )
