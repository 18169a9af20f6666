import matplotlib.image
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import jaxatc
from jaxatc.reports.curves import draw_curves
from jaxatc.reports.drawing import COLOURS
from jaxatc.reports.plan import Plan
from jaxatc.reports.sorting import Sorter
from tests.reports.synthetic import BUDGET, DIRECT, THRESHOLD, Sweep


def panels(sweep):
    figure = Figure()
    (section,) = Sorter(sweep).sections(Plan())
    draw_curves(figure, figure.add_gridspec()[0], section, {"deepsets": 0, "gat": 1, "gcn": 2})
    return figure.axes


def test_curves_that_end_close_together_get_a_close_up_that_says_it_is_cut():
    sweep = Sweep().runs("deepsets", [480] * 2, 1e5).runs("gat", [490] * 2, 1e5)
    for row in sweep.rows["curves"]:
        row["mean_return"] = min(row["mean_return"], 490 if "gat" in row["run"] else 480)
    close, whole = panels(sweep)
    low, high = close.get_ylim()
    assert low < THRESHOLD < 490 < high < low + 50  # so the gap of 10 is a fifth of the panel
    assert "cut" in close.get_title("left")
    assert whole.get_ylim()[0] <= DIRECT and whole.get_ylim()[1] >= 490
    assert [[text.get_text() for text in axes.texts] for axes in (close, whole)] == [
        ["threshold"],
        ["direct"],
    ]


def test_a_close_up_never_hides_an_architecture_that_does_not_learn():
    (whole,) = panels(Sweep().runs("deepsets", [110] * 2, 4e7).runs("gat", [490] * 2, 1e5))
    assert whole.get_ylim()[0] <= DIRECT and whole.get_ylim()[1] >= 499


def test_the_legend_says_when_one_curve_hides_another():
    sweep = Sweep().runs("deepsets", [490]).runs("gat", [490]).runs("gcn", [490], 2e5)
    (legend,) = panels(sweep)[0].figure.legends
    assert [text.get_text() for text in legend.texts] == ["deepsets (hidden by gat)", "gat", "gcn"]


def test_an_architecture_keeps_its_colour_in_every_figure_of_a_report(tmp_path):
    sweep = Sweep().runs("deepsets", [480], 1e5).runs("gat", [490], 2e5).runs("gcn", [470], 3e5)
    sweep.write(tmp_path)
    pairs = {"a": ("deepsets", "gat"), "b": ("gat", "gcn"), "c": ("gcn", "deepsets")}
    (tmp_path / "plan.toml").write_text(
        "".join(
            f'[[questions]]\nname = "{name}"\ntitle = "{name}"\n'
            f'contenders = {{ {first} = "{first}", {second} = "{second}" }}\n'
            for name, (first, second) in pairs.items()
        )
    )
    jaxatc.report(tmp_path)

    def colours_in(name):
        pixels = matplotlib.image.imread(tmp_path / f"report/figures/{name}.png")[..., :3]
        bright = set(COLOURS) - {"#333333"}  # which the text's edges have too
        return {c for c in bright if np.isclose(pixels, to_rgb(c), atol=1e-3).all(axis=-1).any()}

    a, b, c = map(colours_in, pairs)
    assert [len(each) for each in (a, b, c, a & b, b & c, c & a)] == [2, 2, 2, 1, 1, 1]


def test_the_gain_in_the_last_third_is_that_of_a_known_line(tmp_path):
    sweep = Sweep().runs("deepsets", [460] * 3, BUDGET).runs("gat", [499] * 3, BUDGET / 2)
    sweep.write(tmp_path)
    scores = jaxatc.report(tmp_path).scores.query("metric == 'last_third_gain'")
    assert scores["estimate"].tolist() == pytest.approx([(THRESHOLD - DIRECT) / 3, 0], abs=1e-6)
