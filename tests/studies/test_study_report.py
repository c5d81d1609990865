import numpy as np

from yelp_pipeline.settings.scope import Scope
from yelp_pipeline.studies.findings import MEASURED, OURS, Conclusion, ReportSection, ReportTable
from yelp_pipeline.studies.presets import Preset
from yelp_pipeline.studies.report import cell, metrics_of, render

MARKUP = "<script>alert(1)</script>"


def test_printed_and_measured_figures_meet_by_row():
    measured = {OURS: {"Clusters": 7}, "Hierarchical": {"Clusters": 9, "Silhouette": np.nan}}
    table = ReportTable.beside_printed("quality_clusters", {MEASURED: measured})
    assert table.cells.index.tolist() == ["K-means", "Hierarchical", "Gaussian mixture", OURS]
    assert table.cells.loc["Hierarchical"].map(cell).tolist() == ["1,300", "0.244", "9", ""]
    assert {name: value for name, value in metrics_of(table).items() if "measured" in name} == {
        "quality_clusters/hierarchical/measured_here/clusters": 9,
        "quality_clusters/our_default_model/measured_here/clusters": 7,
    }


def test_peoples_text_stays_text():
    table = ReportTable.of("example", "An example", {MEASURED: {MARKUP: {"Text": MARKUP}}}, MARKUP)
    section = ReportSection(
        "A paper", "A section", [table, Conclusion.that("A claim", False, MARKUP)]
    )
    provenance = {"as_of": "2021-01-01", "digest": "d", "run_id": "r", "synthetic": False}
    page = render([section], presets={"A paper": Preset(Scope(), MARKUP)}, **provenance)
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 6
    assert "Did not hold" in page
    assert "Synthetic" not in page
