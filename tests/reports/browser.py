"""Opens an HTML report in chromium."""

import shutil
import subprocess
from html.parser import HTMLParser

import pytest


class Page(HTMLParser):
    """What a browser shows of a page after its scripts have run."""

    def __init__(self, url, profile):
        super().__init__()
        self.text, self.tags, self.classes = "", [], set()
        self.drawn = []  # each text of its drawings
        if not shutil.which("chromium"):
            pytest.skip("chromium is not installed")
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={profile}", *offline]
        self.feed(subprocess.run([*browser, "--dump-dom", url], capture_output=True, text=True, check=True).stdout)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.classes.add(dict(attrs).get("class"))

    def handle_data(self, data):
        if not self.cdata_elem:
            self.text += data
        if self.tags[-1:] == ["text"]:
            self.drawn.append(data)
