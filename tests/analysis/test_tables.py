from jaxatc.analysis.comparison import comparisons
from jaxatc.analysis.tables import comparison_table


def evaluation(policy, events):
    return {
        "policy": policy,
        "flights": 100,
        "los_events": events,
        "arrived": 99,
        "extra_distance": 0.0125,
        "instructions_per_flight": 2.0,
        "entry_delay_s": 0.0,
        "mean_return": 480.0,
    }


def run(arch, events, varied, status="done"):
    return {
        "env": "atc-stage4",
        "arch": arch,
        "varied": varied,
        "status": status,
        "extended_from": [],
        "steps": 6_000_000,
        "steps_per_s": 5e4,
        "evaluation": evaluation("", events),
    }


def test_runs_are_compared_with_the_direct_that_met_their_scenarios():
    calm, windy = {"env.wind_kt": 0.0}, {"env.wind_kt": 30.0}
    baselines = [
        {"env": "atc-stage4", "varied": varied, "evaluation": evaluation("direct", events)}
        for varied, events in [(calm, 200), (windy, 50)]
    ]
    runs = [run("gat", events, calm) for events in (40, 2, 10)]
    runs.append(run("gat", 1, calm) | {"extended_from": [5000]})
    runs += [run("gat", 0, calm, "failed"), run("flatten", 10, windy)]

    def column(comparison, heading):
        headings, rows = comparison_table(comparison.evaluations())
        return [row[headings.index(heading)] for row in rows]

    first, second = comparisons(runs, baselines)
    assert column(first, "policy") == ["direct", "gat\n(3 seeds)", "gat\n(extended from 5,000)"]
    assert column(first, "LoS\nremoved %") == ["0.0", "95.0\n(80.0-99.0)", "99.5"]
    assert column(second, "policy") == ["direct", "flatten\n(not a fair comparison)"]
    assert column(second, "LoS\nremoved %") == ["0.0", "80.0"]
    assert column(second, "extra\ndistance %") == ["1.25", "1.25"]
