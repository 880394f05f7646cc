import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from t1moco.analysis.choices import Choices
from t1moco.analysis.comparison import bland_altman
from t1moco.io.report import ColourScale, plots
from t1moco.io.report.colour_tables import LIPARI
from t1moco.io.report.html import to_html
from t1moco.io.report.series_report import series_report
from t1moco.maps import T1
from Testing.support import hearts

MARKUP = '<script>document.title="ran"</script>{{ 7*7 }}'
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def result():
    heart = hearts.draw(lesion=9, size=64, pixel_mm=(2, 2))
    made = hearts.result_of(heart, hearts.identity(AccessionNumber="<i>7</i>"), description=MARKUP, notes=(MARKUP,))
    choices = Choices(regions={MARKUP: heart.t1 < 700}, outside_labels=np.roll(heart.labels, 1, 1))
    return replace(hearts.altered(made, settings=replace(made.correction.settings, t1_factor=1.0365)), choices=choices)


def render(result):
    return to_html(series_report(result))


def test_the_report_stands_alone_and_keeps_users_text_as_text(result):
    html = render(result)
    assert "<script" not in html
    assert "<i>" not in html
    assert html.count("{{ 7*7 }}") >= 3
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', html))


def test_it_says_what_a_reader_must_know(result):
    html = render(result)
    for text in ("1.0365, set in place of 1", "2024-03-05", "T1, uncorrected", "mid (proposed)", "Bland-Altman"):
        assert text in html
    assert html.count("not a certified medical device") == 1


def test_no_heart_and_synthetic_maps_are_stated_plainly(result):
    html = render(replace(hearts.altered(result, synthetic=True), labels=0 * result.labels, choices=Choices()))
    assert "No heart was found" in html
    assert "SYNTHETIC" in html
    assert "AHA segments" not in html


def test_the_bullseye_has_the_anterior_wall_on_top_and_the_septum_on_the_left():
    drawing = plots.bullseye({1: 1001, 9: 1209, 16: 1016}, ColourScale(T1, 800, 1600))
    labels = {shape.text: np.array([shape.x, shape.y - 9]) - 162 for shape in drawing.shapes if hasattr(shape, "text")}
    assert labels["1001"] == pytest.approx([0, -123], abs=0.1)
    assert labels["1209"] == pytest.approx([-70.1, 40.5], abs=0.1)
    assert labels["1016"] == pytest.approx([39, 0], abs=0.1)
    assert ElementTree.fromstring(drawing.svg()).tag == f"{SVG}svg"


def test_segments_are_coloured_and_marked_by_their_distance_from_normal():
    drawing = plots.bullseye({1: 1000, 2: 1100, 3: 900}, ColourScale(T1, 800, 1600), {1: 0.5, 2: 4, 3: -4}, [1], [2])
    normal, high, low = (np.array([*bytes.fromhex(shape.fill[1:])]) for shape in drawing.shapes[:3])
    assert (np.ptp(normal) < 10, high.argmax(), low.argmax()) == (True, 0, 2)
    assert {"1 ?", "2 ▲", "(1100)", "3 ▼"} <= {shape.text for shape in drawing.shapes if hasattr(shape, "text")}


@pytest.mark.parametrize(("low", "t1", "share"), [(0, 368, 0.25), (0, 736, 0.5), (0, 1213, 0.75), (1000, 1414, 0.5)])
def test_t1_is_coloured_linearly_and_then_logarithmically_as_the_consensus_says(low, t1, share):
    assert np.abs(ColourScale(T1, low, 2000).colours(np.array(t1)) - LIPARI[round(255 * share)].astype(int)).max() <= 4


def test_the_bland_altman_plot_puts_larger_differences_higher():
    shapes = plots.bland_altman(bland_altman({1: 1030, 2: 1090}, {1: 1000, 2: 1100}), T1).shapes
    (x1, y1), (x2, y2) = (shape.runs[0].mean(0) for shape in shapes if getattr(shape, "fill", None))
    assert x1 < x2
    assert y1 < y2


@pytest.mark.skipif(not (shutil.which("chromium") and shutil.which("pdftotext")), reason="needs chromium and poppler")
def test_a_browser_prints_the_identity_on_every_render(result, tmp_path):
    (tmp_path / "report.html").write_text(render(result), encoding="utf-8")
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking", "--user-data-dir=profile"]
    subprocess.run(
        [*browser, "--print-to-pdf=report.pdf", "report.html"], cwd=tmp_path, check=True, capture_output=True
    )
    text = subprocess.run(
        ["pdftotext", "-raw", "report.pdf", "-"], cwd=tmp_path, check=True, capture_output=True
    ).stdout
    pages = text.decode().split("\f")[:-1]
    assert 2 <= len(pages) <= 5
    assert all("ID-4711" in each for each in pages)
    assert MARKUP in pages[0]


def test_a_standard_error_never_reads_as_zero():
    assert [T1.error_text(ms) for ms in (0.2, 3.4, np.nan)] == ["1", "3", "–"]
