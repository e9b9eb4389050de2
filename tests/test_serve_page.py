"""The server's form, in headless Chromium."""

import json
import shutil
from contextlib import contextmanager

import numpy as np
import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
MARKUP = "<img src=x onerror=alert(1)>"
pytestmark = [pytest.mark.thorough, pytest.mark.skipif(not CHROMIUM, reason="It needs Chromium.")]


@contextmanager
def served(mlx):
    with mlx.start("serve last --port 0 --json") as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()
            process.communicate(timeout=30)


def test_the_form_predicts_explains_complains_and_keeps_text_as_text(mlx, csv):
    from playwright.sync_api import expect, sync_playwright

    size = np.arange(60) % 30
    kinds = np.where(size < 15, "<i>small</i>", "large")
    csv(size=size, **{"<b>tag</b>": [MARKUP, "plain", MARKUP] * 20}, kind=kinds)
    mlx("train tree --data data.csv --target kind")
    (truth,) = mlx.json("predict last size=3")["predictions"]
    with served(mlx) as url, served(mlx) as other, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page()
        fetched, errors = [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(url)
        expect(page.get_by_label("<b>tag</b>")).to_have_value(MARKUP)
        box = page.get_by_label("size", exact=True)
        box.fill("3")
        box.press("Enter")
        expect(page.locator(".verdict")).to_have_text(truth["kind"])
        expect(page.locator("#reasons")).to_contain_text("size = 3")
        assert page.locator("main").locator("img, b, i").count() == 0

        box.fill(MARKUP)
        page.get_by_role("button", name="Predict").click()
        expect(page.get_by_role("alert")).to_contain_text(f"'{MARKUP}' in column 'size'")
        expect(box).to_be_focused()
        expect(box).to_have_attribute("aria-invalid", "true")
        expect(page.locator(".verdict")).to_have_count(0)
        assert not errors and all(each.startswith((url, "data:")) for each in fetched)

        # The second server stands for another site. Its policy is lifted, to give it every chance.
        visitor = page.context.browser.new_page(bypass_csp=True)
        visitor.goto(other)
        before = page.request.get(f"{url}/health").json()["answered"]
        attempt = """([url, how]) => fetch(url, {method: "POST", ...how})
            .then((reply) => reply.text(), () => "")"""
        row = json.dumps({"size": 3, "<b>tag</b>": "plain"})
        for how in ({"mode": "no-cors"}, {"headers": {"Content-Type": "application/json"}}):
            assert visitor.evaluate(attempt, [f"{url}/predict", how | {"body": row}]) == ""
        assert page.request.get(f"{url}/health").json()["answered"] == before
