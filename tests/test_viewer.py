"""The viewer, in a real Chromium."""

import os
import re
import shutil
import tomllib
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
REFUNDS = "Refunds go back to the original card"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


def watch_for_faults(page, origin, faults):
    """Adds to `faults` when the page throws, breaks its own policy, or asks another origin."""

    def check_console(message):
        if "Security Policy" in message.text or "Trusted" in message.text:
            faults.append(message.text)

    def check_request(request):
        if not request.url.startswith(origin):
            faults.append(request.url)

    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", check_console)
    page.on("request", check_request)


@pytest.fixture
def visit(browser, machine):
    """Opens a view. The test fails if any of its pages has a fault."""
    contexts = []
    faults = []

    def open_view(view="feed", locale="en-US", **options):
        url = machine.json("ui", "--no-open")["url"]
        context = browser.new_context(locale=locale, **options)
        contexts.append(context)
        page = context.new_page()
        watch_for_faults(page, f"http://{urlsplit(url).netloc}/", faults)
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
    """Sends a turn, with no wait: the page must notice it. Returns the prompt's context."""
    context = machine.send_prompt(prompt, session=session)
    machine.send_answer(answer, session=session)
    return context


def press(container, name):
    container.get_by_role("button", name=name, exact=True).click()


def card_texts(page):
    return page.locator("main .card .text")


def open_the_rule(page):
    page.locator(".card", has=page.locator(".kind.rule")).click()


def test_the_feed_is_live_and_narrows_to_a_project_or_session(machine, visit):
    page = visit()
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()

    coupon_prompt = "Add a coupon field to the checkout"
    converse(machine, coupon_prompt, "The checkout takes coupons now.", session="monday")
    converse(machine, "Translate the receipt", "The receipt is in French too.", session="tuesday")
    expect(card_texts(page).filter(has_text="The receipt is in French too.").first).to_be_visible()
    remember(machine, "Posts are written in Markdown", "--project", "blog")
    expect(card_texts(page).first).to_have_text("Posts are written in Markdown")
    remember(machine, "I like short answers", "--global")
    expect(card_texts(page).first).to_have_text("I like short answers")

    page.get_by_label("Project").select_option("shop")
    expect(page.locator("main")).to_contain_text("Translate the receipt")
    expect(page.locator("main")).not_to_contain_text("Markdown")
    press(page, "Session monday")
    expect(page.locator("main")).not_to_contain_text("receipt")
    expect(page.locator("main")).to_contain_text("The checkout takes coupons now.")

    machine.run("stop")
    expect(page.get_by_role("alert")).to_contain_text("The service has stopped")


def test_a_long_feed_comes_a_page_at_a_time(machine, visit):
    turns = [{"text": f"Parcel {number} was sent", "kind": "turn"} for number in range(100)]
    machine.import_records(turns)
    page = visit()
    expect(card_texts(page)).to_have_count(60)
    press(page, "Show more")
    expect(card_texts(page)).to_have_count(100)


def test_search_gives_reasons_and_takes_filters(machine, visit):
    remember(machine, REFUNDS)
    remember(machine, "Never make refunds on a Sunday", "--kind", "rule")
    remember(machine, "The logo is green")
    page = visit()
    page.get_by_role("searchbox").press_sequentially("refunds")
    # There is no model, so nothing can have been found by its meaning.
    expect(page.locator(".why .mark")).to_have_text(["its words", "its words"])
    press(page, "Note")
    expect(card_texts(page)).to_have_text([REFUNDS])
    expect(page.locator("mark")).to_have_text("Refunds")
    page.get_by_role("searchbox").fill("zebra")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


@pytest.mark.parametrize("flags", [[], ["--global"]], ids=["project", "global"])
def test_a_record_is_edited_pinned_superseded_and_forgotten(machine, visit, flags):
    old_id = remember(machine, "Deploy on Fridays", "--kind", "decision", *flags)
    project = machine.record(old_id)["project"]
    page = visit()
    panel = page.get_by_role("dialog")

    def rewrite(action, text):
        press(panel, action)
        panel.get_by_role("textbox").fill(text)
        press(panel, "Save")
        expect(panel.locator(".whole > .text")).to_have_text(text)

    card_texts(page).click()
    rewrite("Edit", "Deploy on Thursdays")
    expect(panel.locator(".earlier")).to_contain_text("Deploy on Fridays")
    press(panel, "Pin")
    expect(panel.get_by_role("button", name="Unpin")).to_be_visible()
    edited = machine.record(old_id)
    assert edited["text"] == "Deploy on Thursdays"
    assert edited["pinned"] is True

    rewrite("Supersede", "Every merge goes live")
    new_id = machine.record(old_id)["superseded_by"]
    successor = machine.record(new_id)
    assert successor["text"] == "Every merge goes live"
    assert successor["kind"] == "decision"
    assert successor["project"] == project

    press(panel, "Forget")
    expect(panel).to_contain_text("erased for good")
    assert machine.record(new_id)["status"] == "active"
    press(panel, "Forget")
    expect(panel).to_be_hidden()
    machine.run_failing("get", new_id)


def test_forgetting_lists_what_it_rewords_and_changes_nothing_else(machine, visit):
    converse(machine, "Fix the cart. Never deploy to Zanzibar.", "The cart is fixed.")
    page = visit()
    open_the_rule(page)
    panel = page.get_by_role("dialog")
    press(panel, "Forget")
    to_reword = panel.locator("section").filter(has_text="lose that text")
    expect(to_reword).to_contain_text("Fix the cart")
    press(panel, "Forget")
    expect(panel).to_be_hidden()
    assert machine.texts("list") == ["The cart is fixed.", "Fix the cart. [forgotten]."]


def test_a_record_shows_its_sources_and_neighbours(machine, visit):
    converse(machine, "Always store prices as integer cents.", "Understood, cents it is.")
    page = visit()
    expect(page.locator("main")).to_contain_text("Understood, cents it is.")
    open_the_rule(page)
    sections = page.get_by_role("dialog").locator("section")
    expect(sections.filter(has_text="Drawn from").locator(".kind")).to_have_text("Message")
    expect(sections.filter(has_text="Around it")).to_contain_text("Understood, cents it is.")


def test_review_settles_a_conflict(machine, visit):
    old_id = remember(machine, "The staging database listens on port 5432")
    new_id = remember(machine, "The staging database listens on port 6543")
    page = visit("review")
    expect(page.locator(".concern h2")).to_have_text("These may not both hold")
    press(page, "Keep the newer")
    expect(page.get_by_text("Nothing needs a look")).to_be_visible()
    assert machine.record(old_id)["superseded_by"] == new_id


def test_todos_are_added_ticked_and_reopened(machine, visit):
    remember(machine, REFUNDS)
    page = visit("todos")
    page.get_by_role("textbox").fill("Reject expired coupons")
    page.keyboard.press("Enter")
    expect(card_texts(page)).to_have_text(["Reject expired coupons"])
    assert "Reject expired coupons" in machine.run("context")

    page.get_by_role("checkbox").click()
    expect(page.get_by_text("No open todos")).to_be_visible()
    assert machine.texts("list", "--kind", "todo") == []

    page.get_by_role("checkbox").click()
    expect(page.get_by_text("No open todos")).to_be_hidden()
    assert machine.texts("list", "--kind", "todo") == ["Reject expired coupons"]


def test_the_agents_view_is_what_the_hooks_give(machine, visit):
    prompt = "Why does parse_invoice_total round down?"
    rule = "Never commit to main"
    first_turn = "parse_invoice_total must round down, because the tax office does"
    last_turn = "Make the logo green"
    # These are old enough that their ages read the same a moment later. The brief has the last
    # session, and not the first.
    records = [
        {"text": rule, "kind": "rule", "created_at": "2024-03-01T12:00:00Z"},
        {
            "text": first_turn,
            "kind": "turn",
            "session": "first",
            "created_at": "2024-03-02T12:00:00Z",
        },
        {
            "text": last_turn,
            "kind": "turn",
            "session": "last",
            "created_at": "2024-03-03T12:00:00Z",
        },
    ]
    machine.import_records(records)

    page = visit("agent")
    page.get_by_role("textbox").fill(prompt)
    brief = page.locator(".brief pre").text_content()
    recalled = page.locator(".recalled pre").text_content()
    assert rule in brief
    assert first_turn in recalled
    assert brief == machine.start_session(session="monday")
    assert recalled == converse(machine, prompt, "It must.", session="monday")

    page.reload()
    page.get_by_text("Session monday").click()
    expect(page.locator("details h2")).to_contain_text(["At the start", "With a prompt"])
    expect(page.locator("details .text")).to_have_text([rule, last_turn, first_turn])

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
    saved = tomllib.loads(machine.config.read_text())
    assert saved == {
        "context": {"budget": 800},
        "capture": {"exclude": ["~/private/**"]},
        "model": {"name": "none"},
    }
    assert machine.start_session() == ""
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
    saved = tomllib.loads(machine.config.read_text())
    assert saved["capture"]["exclude"] == ["~/a", "~/clients"]
    assert machine.json("status")["paused"]


def test_stored_markup_stays_text(machine, visit):
    markup = (
        '<img src="/planted" onerror="window.ran = 1"><script>window.ran = 1</script> '
        "`<i>x</i>` **<u>y</u>**"
    )
    fields = {"title": markup, "tags": ["<u>tag</u>"], "files": ["<u>file"], "session": "<u>s</u>"}
    machine.import_records(
        {"text": f"{markup} {kind}", "kind": kind, **fields} for kind in ("rule", "todo")
    )
    # The elements that the markup would make if it were parsed.
    planted = "body script, body u, code i, img[src*=planted]"
    for view in ("review", "todos", "agent", "feed"):
        page = visit(view)
        expect(page.locator("main")).to_contain_text('<img src="/planted"')
        assert page.locator(planted).count() == 0

    page.get_by_role("searchbox").fill("<img planted (")
    page.locator("mark").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("<script>window.ran = 1</script>")
    assert page.locator(planted).count() == 0
    assert page.evaluate("window.ran") is None


def test_the_keyboard_is_enough(machine, visit):
    remember(machine, REFUNDS)
    remember(machine, "The logo is green")
    page = visit()
    expect(card_texts(page)).to_have_count(2)
    for keys, text in (("jj", REFUNDS), ("k", "The logo is green")):
        page.keyboard.type(keys)
        expect(page.locator(".card:focus .text")).to_have_text(text)
    page.keyboard.type("/refunds")
    expect(card_texts(page)).to_have_text([REFUNDS])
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
    expect(card_texts(page)).to_have_text(["退款必须原路返回"])
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 19, 24)")
    press(page, "主题")
    press(page, "English")
    expect(page.get_by_role("link").first).to_have_text("Feed")
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 249)")


def overflow(locator):
    """By how many pixels an element's content is wider than the element."""
    return locator.evaluate("element => element.scrollWidth - element.clientWidth")


def test_nothing_overflows_a_phone(machine, visit):
    word = "unbroken" * 30
    fields = {"title": word, "files": [f"src/{word}.ts"], "tags": [word[:60]], "session": word}
    machine.import_records(
        {"text": f"{kind} {word}\n```\n{word}\n```", "kind": kind, **fields}
        for kind in ("rule", "todo")
    )
    # The feed comes last, so that a card can then be opened in it.
    for view in ("health", "agent", "todos", "review", "feed"):
        page = visit(view, viewport={"width": 340, "height": 700})
        expect(page.locator(".card, pre, .settings").first).to_be_visible()
        assert overflow(page.locator("html")) == 0, view

    card_texts(page).first.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert overflow(page.get_by_role("dialog")) == 0
