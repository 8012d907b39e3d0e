import re
from html import unescape

import mne
import pytest

from mne_sparse import connectome, report
from tests import pixels
from tests.results import MAKERS

MARKUP = '<b id="from-a-name">$x^$ & {0}</b>'


def text_of(made):
    return unescape(re.sub(r"<[^>]+>", " ", "".join(made.get_contents()[2])))


@pytest.fixture
def named_oddly(results):
    inputs = results.inputs
    evoked = inputs.evoked.copy()
    evoked.comment = MARKUP
    graph = connectome.GraphLasso(0.05).fit(inputs.table.rename(columns={"a": MARKUP}))
    return report(inputs.problem().mixed_norm(evoked), {MARKUP: graph}, title=MARKUP)


def test_a_fit_is_described_by_what_was_used(results):
    fit = results["fit"]
    text = text_of(report(fit, subjects_dir=results.inputs.subjects_dir))
    for expected in (
        f"Alpha was {fit.alpha:.3g}% of its maximum, set from the noise",
        f"from {results.inputs.info['nchan']} channels",
        "loose orientation of 0.2 and a depth exponent of 0.8",
        f"of the last convex step was {fit.gap:.0e}",
        "Gramfort et al. (2012)",
        f"{fit.to_data_frame().amplitude_nAm[0]:.4g}",
    ):
        assert expected in text


def test_a_report_is_extended_whole_or_not_at_all(results):
    made = mne.Report()
    assert report([results["graph"]] * 2, into=made) is made
    with pytest.raises(TypeError, match="no viewer for int"):
        report(results["graph"], 3, into=made)
    with pytest.raises(TypeError, match="takes 'levle'"):
        report(results["selection"], into=made, levle=0.05)
    assert made.get_contents()[0] == ["GraphLasso", "GraphLasso (2)"]


def test_a_fit_that_stopped_early_says_so(population):
    with pytest.warns(UserWarning):
        model = connectome.GraphLasso(0.01, max_iter=1).fit(population.series[0])
    assert "did NOT converge" in text_of(report(model))


def test_names_stay_text(named_oddly, tmp_path):
    named_oddly.save(tmp_path / "report.html", open_browser=False)
    assert "<b id=" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert text_of(named_oddly).count(MARKUP) >= 3


@pytest.mark.screen
@pytest.mark.parametrize("name", MAKERS)
def test_every_result_has_a_section(name, results):
    made = report(results[name], subjects_dir=results.inputs.subjects_dir)
    assert "data:image/png" in made.get_contents()[2][0]
    assert ("made by mne_sparse" in text_of(made)) == (name not in ("estimate", "array"))


@pytest.mark.screen
def test_a_browser_shows_the_pictures_and_the_names(named_oddly, tmp_path):
    named_oddly.save(tmp_path / "report.html", open_browser=False)
    document, picture = pixels.browse(tmp_path / "report.html", (1300, 1000))
    assert not re.search("<b [^>]*from-a-name[^>]*>[^<]*&amp;", document)
    assert "&lt;b id=" in document
    source = abs(picture - (0xD5 / 255, 0x5E / 255, 0)).max(axis=-1) < 0.05
    assert source.sum() > 100
