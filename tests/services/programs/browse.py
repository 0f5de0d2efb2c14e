"""Uses the Streamlit page as a person would."""

import shutil
import sys

from playwright.sync_api import sync_playwright

with sync_playwright() as driver:
    page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.set_default_timeout(240_000)
    page.goto(sys.argv[1])
    page.get_by_label("Press pass", exact=True).fill("x7Qp-41-zzTop-99")
    page.get_by_label("Topic").fill("tides")
    page.get_by_role("button", name="Write").click()
    print(page.get_by_text("gpt-4o says").inner_text())
