"""Make docs/img/review.jpg from the sample card. Needs Playwright, and chromium on the PATH.

python tools/screenshot.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Browser, expect, sync_playwright

PICTURE = Path(__file__).resolve().parents[1] / "docs/img/review.jpg"
DCMD = [sys.executable, "-m", "dcmd"]
HEIGHT = 740


def capture(browser: Browser, link: str, width: int, is_phone: bool) -> np.ndarray:
    page = browser.new_page(
        viewport={"width": width, "height": HEIGHT}, is_mobile=is_phone, has_touch=is_phone
    )
    page.goto(link)
    page.wait_for_selector(".tile")
    tiles = page.locator(".tile")
    expect(tiles.locator("img[data-kind=thumbnail]")).to_have_count(tiles.count(), timeout=60_000)
    if is_phone:
        tiles.locator(".picture").first.tap()
        page.wait_for_selector("#viewer img[data-kind=original]")
    return np.asarray(cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR))


def draw(link: str) -> None:
    """The grid on a desktop, beside the large view on a phone."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        desktop, phone = capture(browser, link, 1000, False), capture(browser, link, 375, True)
    gap = np.full((HEIGHT, 16, 3), 255, np.uint8)
    cv2.imwrite(str(PICTURE), np.hstack([desktop, gap, phone]), (cv2.IMWRITE_JPEG_QUALITY, 85))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        card = Path(folder, "SAMPLE_CARD")
        subprocess.run([*DCMD, "demo", card], check=True, stdout=subprocess.DEVNULL)
        options = ["--state-dir", str(card / "state"), "--host", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(
            [*DCMD, "review", *options], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                assert server.stdout
                draw(server.stdout.readline().split()[1])
            finally:
                server.terminate()
    print(PICTURE)


if __name__ == "__main__":
    main()
