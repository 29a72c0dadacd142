import json
import os
import re
import shutil
import subprocess
from html import unescape

import pandas as pd
import pytest
from made_records import HOSTILE, made_record

from eigenspike.display import report

PRICE = pd.DataFrame({"price": [0.0, 0.625]}, pd.Index(["this fit", "truncation"], name="estimate"))
CHROMIUM = shutil.which("chromium")
QUIET = "gpu", "quic", "background-networking", "component-update", "sync"

# The report runs no script, so a page around it asks the browser what it made of it.
INSPECTOR = """<iframe src="report.html" onload="
    const page = this.contentDocument;
    document.body.textContent = JSON.stringify({
        title: page.title,
        text: page.body.innerText,
        tags: [...page.body.querySelectorAll('*')].map(node => node.localName),
        widths: [...page.images].map(image => image.naturalWidth),
    })"></iframe>"""


def page(record):
    return report.page(record, record.components.vectors, PRICE)


def test_the_page_of_an_empty_fit_is_whole_and_refers_to_nothing_outside():
    html = page(made_record(rank=0))
    assert re.findall("<h2>(.*?)</h2>", html) == ["Answer", "Embedding", "Spectrum", "Details", "Price"]
    assert set(re.findall(r'(?:src|href)="(.{5})', html)) == {"data:"}


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_a_browser_shows_the_pictures_and_hostile_labels_as_text(tmp_path):
    (tmp_path / "report.html").write_text(page(made_record(HOSTILE)), encoding="utf-8")
    (tmp_path / "inspector.html").write_text(INSPECTOR)
    command = [CHROMIUM, "--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    command += [f"--disable-{feature}" for feature in QUIET]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command += ["--allow-file-access-from-files", "--dump-dom", (tmp_path / "inspector.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert seen["title"] == "Rank 2 in a 4 × 4 matrix"
    assert all(text in seen["text"] for text in (*HOSTILE[:3], "Verdict: clear", "truncation", "0.625"))
    assert "script" not in seen["tags"]
    assert [width > 0 for width in seen["widths"]] == [True] * 3
