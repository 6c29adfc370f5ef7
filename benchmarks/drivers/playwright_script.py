"""A first fetch with a screenshot, as one would write it for Playwright: `BROWSER URL PNG`."""

import sys

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=sys.argv[1])
    page = browser.new_page()
    page.goto(sys.argv[2], wait_until="networkidle")
    page.screenshot(path=sys.argv[3], full_page=True)
    print(page.inner_text("body"))
    browser.close()
