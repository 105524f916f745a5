"""Loads a page in headless Chromium."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import unittest
from html.parser import HTMLParser
from pathlib import Path

CHROMIUM = shutil.which("chromium")
needs_chromium = unittest.skipUnless(CHROMIUM, "chromium is not on the PATH")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server --hide-scrollbars --window-size=1100,1000"
).split()


class Page(HTMLParser):
    """A document as it stood once its scripts had run."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.texts: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)

    def handle_data(self, data: str) -> None:
        if data.strip() and self.tags[-1] not in ("script", "style"):
            self.texts.append(data.strip())


def load(url: str, screenshot: Path | None = None, milliseconds: int = 500) -> Page:
    """The page's timers run for so long, on a clock that stands still while it waits for a request."""
    assert CHROMIUM is not None
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        words = [CHROMIUM, *FLAGS, f"--user-data-dir={profile}", f"--virtual-time-budget={milliseconds}", "--dump-dom"]
        words.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        if os.geteuid() == 0:
            words.append("--no-sandbox")  # It does not start as root otherwise.
        if screenshot is not None:
            words.append(f"--screenshot={screenshot}")
        return Page(subprocess.run([*words, url], capture_output=True, text=True, timeout=120, check=True).stdout)
