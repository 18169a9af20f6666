"""Plans as one web page that works offline."""

from collections.abc import Sequence
from importlib import resources
from typing import Any

from jaxatc.allocation.views import marks
from jaxatc.allocation.views.account import CHAIN, TASKS, TIMETABLE, Account, accounts
from jaxatc.allocation.views.shown import ShownPlan, crew
from jaxatc.core.pages import scripted_page


def page(title: str, sites: Sequence[Sequence[ShownPlan]]) -> str:
    """`sites` has, for each instance, the plan of each policy."""
    return scripted_page(
        resources.files(__package__) / "page",
        "plan",
        title=title,
        colours=marks.COLOURS,
        data={
            "headings": {"timetable": TIMETABLE, "tasks": TASKS, "chain": CHAIN},
            "sites": [[_plan(account) for account in accounts(plans)] for plans in sites],
        },
    )


def _plan(account: Account) -> dict[str, Any]:
    plan, agents = account.plan, range(len(account.agents))
    return {
        "name": plan.named.name,
        "policy": plan.policy,
        "headline": account.headline(),
        "byline": account.byline(),
        "notices": account.notices(),
        "score": {
            "Policy": plan.policy,
            "Makespan": account.time(plan.times.makespan),
            "Late tasks": str(len(plan.times.late)) if account.has_deadlines else "",
            "Total waiting": account.time(sum(map(account.waiting, agents))),
            "Notes": "Finished by greedy" * plan.finished_by_greedy,
        },
        "horizon": account.horizon,
        "changes": [change.at for change in plan.changes],
        "keys": {
            "team": marks.team_key(account),
            "order": marks.order_key(account),
            "map": marks.map_key(plan),
        },
        "agents": [_agent(account, agent) for agent in agents],
        "tasks": [_task(account, task) for task in range(len(account.tasks))],
        "byStart": plan.by_start(),
        "constrained": plan.constrained(),
        "places": marks.places(plan),
        "chain": [{"cells": account.link_row(link), "task": link.task} for link in account.chain],
    }


def _agent(account: Account, agent: int) -> dict[str, Any]:
    return {
        "name": account.agents[agent],
        "colour": marks.colour(agent),
        "outcome": account.outcome(agent),
        "totals": account.totals(agent),
        "bars": list(marks.bars(account, agent)),
        "labels": marks.labels(account, agent),
        "legs": marks.legs(account, agent),
        "stops": [
            {"cells": account.stop_row(agent, stop), "task": stop.task, "kind": stop.kind}
            for stop in account.itineraries[agent]
        ],
    }


def _task(account: Account, task: int) -> dict[str, Any]:
    plan = account.plan
    return {
        "name": account.tasks[task],
        "cells": account.task_row(task),
        "outcome": account.task_outcome(task),
        "crew": crew(plan.times, task),
        "after": plan.earlier(task),
        "bars": list(marks.task_bars(account, task)),
        "start": plan.times.start[task],
        "end": plan.times.end[task],
        "late": bool(plan.times.lateness[task]),
    }
