import pytest

from jaxatc.cli.policy_table import policy_table
from jaxatc.problem import registry
from tests.cli.tiny import sweep


def scores(events):
    return {
        "flights": 100,
        "los_events": events,
        "arrived": 99,
        "extra_distance": 0.0125,
        "instructions_per_flight": 2.0,
        "entry_delay_s": 0.0,
        "mean_return": 480.0,
    }


def test_seeds_are_shown_as_a_median_and_a_range_against_direct():
    policies = [("direct", [scores(200)]), ("gat", [scores(n) for n in (40, 2, 10)])]
    headings, rows = policy_table(registry.named("atc-stage4"), policies)
    table = dict(zip(headings, zip(*rows, strict=True), strict=True))
    assert table["policy"] == ("direct", "gat\n(3 seeds)")
    assert table["LoS\nremoved %"] == ("0.0", "95.0\n(80.0-99.0)")
    assert table["extra\ndistance %"][0] == "1.25"


@pytest.mark.slow
def test_a_sweep_tables_each_run_beside_the_direct_that_met_its_scenarios(jaxatc_command):
    words = sweep(0, env__wind_kt=[0, 60], ppo__total_steps=100)
    found = jaxatc_command.json(*words)["baselines"]
    direct = [b["evaluation"] for b in found if b["evaluation"]["policy"] == "direct"]
    shown = [line for line in jaxatc_command(*words).out.splitlines() if "direct" in line]
    returns = [f"{scores['mean_return']:.1f}" for scores in direct]
    assert len(set(returns)) == 2
    assert all(figure in line for figure, line in zip(returns, shown, strict=True))
