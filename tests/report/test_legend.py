import pytest

from osrbench.report.figures.base import Plot, SeriesStyle


@pytest.mark.parametrize("column_count", [1, 2, 3])
@pytest.mark.parametrize("label", ["MLS", "SLCPL (equations) by probability"])
def test_legend_fits_within_figure(label, column_count):
    plot = Plot("", panel_count=column_count, column_count=column_count, panel_size=(3.8, 3))
    for index in range(12):
        series = SeriesStyle(label=f"{label} {index}", style=index)
        plot.plot_mean(plot.panels[0], series, [0, 1], [[0, 1]])
    plot.add_legend()
    assert plot.figure.legends[0].get_window_extent().width < plot.figure.bbox.width
