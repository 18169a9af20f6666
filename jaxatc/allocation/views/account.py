"""A plan in plain words: sentences and tables."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jaxatc.allocation.views.chain import Link, critical_chain, holdup
from jaxatc.allocation.views.itinerary import Stop, itinerary
from jaxatc.allocation.views.shown import Change, ShownPlan, crew
from jaxatc.problem.metrics import counted

MOST_NAMED = 5
# Column by heading. A column that a row lacks is empty there.
Row = dict[str, str]
TIMETABLE = ("Task", "With", "Sets off", "Arrives", "Waits", "Starts", "Ends", "Notes")
TASKS = ("Task", "Who", "Starts", "Ends", "Must follow", "Not before", "Deadline", "Late by")
CHAIN = ("From", "To", "What happens")


class Notice(NamedTuple):
    kind: str
    text: str


class Account:
    def __init__(self, plan: ShownPlan, horizon: float) -> None:
        self.plan, self.agents, self.tasks = plan, plan.named.agents, plan.named.tasks
        self.itineraries = [itinerary(plan, agent) for agent in range(len(self.agents))]
        self.chain = critical_chain(plan, self.itineraries)
        self._holdups = [holdup(plan, self.itineraries, task) for task in range(len(self.tasks))]
        self._decimals = max(0, 3 - math.floor(math.log10(horizon)))
        self.has_deadlines = bool(plan.bounds.deadline.min() < math.inf)
        self.horizon = horizon  # where the charts end

    def time(self, value: float) -> str:
        """All to the same decimal place, unless that would make something look like nothing."""
        text = f"{value:.{self._decimals}f}"
        return f"{value:.1g}" if value and not float(text) else text

    def headline(self) -> str:
        who = "everyone who has not failed" if self.plan.failed_at else "everyone"
        makespan = self.time(self.plan.times.makespan)
        return f"All tasks are done and {who} is home at {makespan} (the makespan)."

    def byline(self) -> str:
        by = f", planned by {self.plan.policy}" if self.plan.policy else ""
        return f"{counted(len(self.tasks), 'task')} for a team of {len(self.agents)}{by}."

    def notices(self) -> list[Notice]:
        plan, lateness, notices = self.plan, self.plan.times.lateness, []
        if plan.finished_by_greedy:
            stalled = f"{plan.policy or 'The policy'} stalled, so greedy finished this plan."
            notices.append(Notice("stalled", stalled))
        notices += [Notice("change", self._change(change)) for change in plan.changes]
        if late := sorted(plan.times.late, key=lambda task: -lateness[task]):
            each = listed([f"{self.tasks[task]} by {self.time(lateness[task])}" for task in late])
            are = "is" if len(late) == 1 else "are"
            notices.append(Notice("late", f"{counted(len(late), 'task')} {are} late: {each}."))
        elif self.has_deadlines:
            notices.append(Notice("kept", "Every deadline is kept."))
        return notices

    def waiting(self, agent: int) -> float:
        return sum(stop.waits for stop in self.itineraries[agent])

    def outcome(self, agent: int) -> str:
        if not (stops := self.itineraries[agent]):
            return "not needed"
        return f"{stops[-1].kind} at {self.time(stops[-1].end)}"

    def task_outcome(self, task: int) -> str:
        if late := self.plan.times.lateness[task]:
            return f"late by {self.time(late)}"
        return "on time" if self.plan.bounds.deadline[task] < math.inf else ""

    def totals(self, agent: int) -> str:
        if not (stops := self.itineraries[agent]):
            return "Not needed: has no task, and stays where it is."
        work = self.time(sum(stop.end - stop.start for stop in stops))
        travel = self.time(sum(stop.travels for stop in stops))
        return (
            f"{self.outcome(agent).capitalize()}. Works for {work}, travels for {travel} "
            f"and waits for {self.time(self.waiting(agent))}."
        )

    def stop_row(self, agent: int, stop: Stop) -> Row:
        others = {"diverted": "New orders", "home": "Home", "failed": "Fails"}
        row = {
            "Task": others[stop.kind] if stop.task is None else self.tasks[stop.task],
            "Notes": "\n".join(self._notes(agent, stop)),
        }
        if stop.travels:
            row["Sets off"] = self.time(stop.leaves)
        if stop.travels or stop.kind == "home":
            row["Arrives"] = self.time(stop.arrives)
        if stop.waits:
            row["Waits"] = self.time(stop.waits)
        if stop.task is not None:
            row["With"] = listed([self.agents[other] for other in stop.partners]) or "alone"
            row |= {"Starts": self.time(stop.start), "Ends": self.time(stop.end)}
        return row

    def task_row(self, task: int) -> Row:
        times, bounds = self.plan.times, self.plan.bounds
        optional = {
            "Not before": bounds.release[task] or math.inf,
            "Deadline": bounds.deadline[task],
            "Late by": times.lateness[task] or math.inf,
        }
        return {
            "Task": self.tasks[task],
            "Who": ", ".join(self.agents[agent] for agent in crew(times, task)),
            "Starts": self.time(times.start[task]),
            "Ends": self.time(times.end[task]),
            "Must follow": ", ".join(self.tasks[earlier] for earlier in self.plan.earlier(task)),
        } | {heading: self.time(value) for heading, value in optional.items() if value < math.inf}

    def link_row(self, link: Link) -> Row:
        task = "" if link.task is None else self.tasks[link.task]
        agent = "" if link.agent is None else self.agents[link.agent]
        match link:
            case Link("work", task=int(index)):
                team = listed([self.agents[member] for member in crew(self.plan.times, index)])
                cause = self._holdups[index]
                if cause.kind == "task":
                    task += f", which must follow {self.tasks[cause.which]},"
                text = f"{task} is done by {team}"
            case Link("trip"):
                text = f"{agent} travels {f'to {task}' if task else 'home'}"
            case Link("release"):
                text = f"{task} may not start yet"
            case Link("available"):
                text = f"{agent} is not available yet"
            case _:
                text = "The earlier plan runs, until it is changed"
        return dict(zip(CHAIN, (self.time(link.start), self.time(link.end), text), strict=True))

    def _change(self, change: Change) -> str:
        parts = {
            "Failed": [self.agents[agent] for agent in change.failed],
            "Started again": [self.tasks[task] for task in change.restarted],
            "Added": [self.tasks[task] for task in change.added],
        }
        said = "".join(f" {what}: {listed(names)}." for what, names in parts.items() if names)
        return f"The plan was changed at {self.time(change.at)}.{said}"

    def _notes(self, agent: int, stop: Stop) -> list[str]:
        plan, task, notes = self.plan, stop.task, []
        if stop.kind == "home":
            elsewhere = (plan.bounds.end[agent] != plan.named.instance.home[agent]).any()
            return ["Ends at its finishing place."] if elsewhere else []
        if task is None:
            what = "Stops for good" if stop.kind == "failed" else "The plan changes"
            return [f"{what} at {self.time(stop.end)}."]
        if stop.kind == "broken":
            goes_on = plan.times.start[task] == stop.start
            return ["The others finish it." if goes_on else "Broken off, to start again."]
        if stop.waits:
            match self._holdups[task]:
                case (_, "agent", other):
                    notes.append(f"Waits for {self.agents[other]} to arrive.")
                case (_, "task", earlier):
                    notes.append(f"Waits for {self.tasks[earlier]} to end.")
                case (_, "release", _):
                    notes.append("Waits for its earliest start.")
                case _:
                    notes.append("Waits for the new plan.")
        if any(task in change.restarted for change in plan.changes):
            notes.append("Started again.")
        if (deadline := plan.bounds.deadline[task]) < math.inf:
            notes.append(f"Deadline {self.time(deadline)}: {self.task_outcome(task)}.")
        return notes


def accounts(plans: Sequence[ShownPlan]) -> list[Account]:
    """On one scale of time, so that they can be compared."""
    ends = [plan.times.makespan for plan in plans]
    ends += [change.at for plan in plans for change in plan.changes]
    return [Account(plan, max(ends) or 1.0) for plan in plans]


def listed(names: Sequence[str], most: int = MOST_NAMED) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    if len(names) > most:
        names = [*names[: max(most - 1, 1)], f"{len(names) - max(most - 1, 1)} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
