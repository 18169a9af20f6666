"""Policies as users give them, made ready to play the same scenarios."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings, build, split_by_group
from jaxatc.problem.own_policies import as_rule
from jaxatc.problem.scoring import Candidate, EvaluationConfig, Player
from jaxatc.problem.sources import Source
from jaxatc.runs.policies import read_policy

NamedPolicy = tuple[str, Any]  # a label, and a name, a path or a function


def candidates(
    policies: Sequence[NamedPolicy], source: Source, values: Settings, flags: Settings
) -> list[Candidate]:
    """All are checked before any long work.

    A trained policy observes as it did in training, unless `values` say otherwise.
    """
    problem = source.problem
    groups = source.groups() | {"network": problem.network_config, "evaluation": EvaluationConfig}
    groups |= problem.option_groups
    chosen = split_by_group(problem.without_retired(values), groups)
    usual = {k: v for k, v in source.additions.defaults.items() if k.partition(".")[0] in groups}
    defaults = split_by_group(usual, groups)
    if fixed := sorted(set(chosen["network"]) - {"backend"}):
        raise InputError(
            f"network.{fixed[0]} is fixed by training. Only network.backend can change."
        )
    build(problem.network_config, chosen["network"], "network.")
    options = problem.options(flags, chosen, [p for _, p in policies if isinstance(p, str)])
    view = source.unusual_view() | chosen["env"]
    source = source.configured(defaults).configured(chosen)
    size = {"scenarios": min(problem.budget(source).test_scenarios, options.most_scenarios)}
    evaluation = build(
        EvaluationConfig, size | defaults["evaluation"] | chosen["evaluation"], "evaluation."
    )

    def candidate(label: str, policy: Any) -> Candidate:
        blank = Candidate(label, source, evaluation, str(policy), options=options.own)
        if not isinstance(policy, str | Path):
            return blank._replace(player=Player(as_rule(label, policy)))
        if policy in source.baselines:
            return blank._replace(player=Player(source.baselines[str(policy)]))
        if policy in problem.other_policies:
            return blank
        stored = read_policy(policy, source, chosen["network"])
        trained = {key: stored.trained_with[f"env.{key}"] for key in problem.observation_settings}
        return blank._replace(
            source=source.configured({"env": trained | view}),
            player=Player(network=stored.network, sample=options.sample),
            params=stored.params,
            trained_with=stored.trained_with,
        )

    found = [candidate(*named) for named in policies]
    for each in found:
        problem.check(each)
    return found
