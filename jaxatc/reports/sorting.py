"""Which runs are set against which: as a plan says, or as the sweep's own shape suggests."""

import dataclasses
import difflib
import itertools
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from jaxatc.core.errors import InputError
from jaxatc.problem import registry
from jaxatc.reports.plan import PLAN_FILE, Criteria, Plan, Question
from jaxatc.reports.records import Records, Setup
from jaxatc.reports.sections import Contender, Section, differing
from jaxatc.runs.baselines import scenario_settings
from jaxatc.runs.experiment import label_of

REFERENCE = "deepsets"


class Sorter:
    """Sorts runs into sections, and keeps notes on what it could not place."""

    def __init__(self, records: Records) -> None:
        self.records, self.setups, self.notes = records, records.setups, list(records.unreadable)
        self.notes += [
            f"The {PLAN_FILE} in {folder} is not used. Report on that folder to use it."
            for folder in records.plans_below
        ]
        self.curves = dict(iter(records.table("curves").sort_values("steps").groupby("run")))
        self.groups = dict(iter(_with_rates(records.table("groups")).groupby("run")))
        self.runs, self.baselines = (
            self._prepared(records.table(n)) for n in ("runs", "baselines")
        )

    def _prepared(self, table: pd.DataFrame) -> pd.DataFrame:
        pairs = zip(table["env"], table["setup"], strict=True)
        tests = [json.dumps(self._test(env, setup), sort_keys=True) for env, setup in pairs]
        clocks = [_clock(self.setups[name]) for name in table["setup"]]
        return _with_rates(table).assign(test=tests, clock=clocks)

    def _test(self, env: str, name: str) -> Setup:
        """All that decides which scenarios a run met."""
        setup = self.setups[name]
        named = {key: setup[key] for key in ("env_version", "traffic_sha256")}
        return {"env": env, **named, **scenario_settings(self.records.problem(env, name), setup)}

    def sections(self, plan: Plan) -> list[Section]:
        folders = self.runs["run"].map(lambda run: str(PurePosixPath(run).parent))
        planned = [self._planned(plan, question, folders) for question in plan.questions]
        named = {str(PurePosixPath(f)) for q in plan.questions for f in q.contenders.values()}
        taken = {question.name.lower() for question in plan.questions}
        return [
            *filter(None, planned),
            *self._unplanned(plan, self.runs[~folders.isin(named)], taken),
        ]

    def _planned(self, plan: Plan, question: Question, folders: pd.Series) -> Section | None:
        contenders = {}
        for label, folder in question.contenders.items():
            runs = self.runs[folders == str(PurePosixPath(folder))]
            if runs.empty:
                nearest = difflib.get_close_matches(folder, folders.unique(), n=1, cutoff=0)[0]
                self.notes.append(
                    f"{question.name}: {label} has no runs in {folder}. Folders count from the "
                    f"one that is reported on, as {nearest} does."
                )
            elif mixed := differing(self.setups[name] for name in runs["setup"]):
                raise InputError(f"{PLAN_FILE}: the runs in {folder} differ in {mixed[0]}.")
            else:
                contenders[label] = self._contender(label, runs, {})
        if not contenders:
            return None
        runs = pd.concat(contender.runs for contender in contenders.values())
        if runs["test"].nunique() > 1:
            key = differing(map(json.loads, runs["test"]))[0]
            raise InputError(f"{PLAN_FILE}: the contenders of {question.name} differ in {key}.")
        axes = self._axes(runs)
        return Section(
            name=question.name,
            title=question.title or question.name,
            text=question.text,
            env=runs["env"].iloc[0],
            problem=self.records.problem(*runs[["env", "setup"]].iloc[0]),
            varied={},
            contenders={
                label: dataclasses.replace(c, varied=_values(c.setup, axes))
                for label, c in contenders.items()
            },
            pairs=[pair for pair in question.compare if set(pair) <= set(contenders)],
            baselines=self._baselines(runs),
            criteria=Criteria(
                threshold=plan.threshold if question.threshold is None else question.threshold,
                metrics=plan.metrics_of(question),
                margins=plan.margins | question.margins,
            ),
            claims=question.claims,
            planned=True,
        )

    def _unplanned(self, plan: Plan, runs: pd.DataFrame, taken: set[str]) -> Iterator[Section]:
        # A plan's folder may hold many sweeps, such as for tuning, and each is shown alone.
        places = zip(runs["run"], runs["env"], strict=True)
        sweeps = [run.rpartition(f"/{env}/")[0] if plan.questions else "" for run, env in places]
        for (env, _), of_env in runs.assign(sweep=sweeps).groupby(["env", "sweep"]):
            apart = differing(map(json.loads, of_env["test"].unique()))
            if apart and not plan.questions:
                self.notes.append(
                    f"On {env}, settings differ that change the scenarios: {', '.join(apart)}. "
                    "Runs are compared only where they met the same ones."
                )
            for test, group in of_env.groupby("test"):
                varied = {key: json.loads(str(test)).get(key) for key in apart}
                contenders, title = self._contenders(group), label_of(str(env), varied)
                if plan.questions:
                    title = posixpath.commonpath(list(group["run"])) or title
                stem = re.sub(r"[^\w-]+", "-", title)[:100]
                names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
                taken.add((name := next(n for n in names if n.lower() not in taken)).lower())
                found = [] if plan.questions else _pairs(list(contenders.values()))
                yield Section(
                    name=name,
                    title=title,
                    text="These runs are in no question of the plan." if plan.questions else "",
                    env=str(env),
                    problem=self.records.problem(str(env), group["setup"].iloc[0]),
                    varied=varied,
                    contenders=contenders,
                    pairs=found,
                    baselines=self._baselines(group),
                    criteria=plan,
                    seeks_verdicts=not plan.questions,
                )

    def _contenders(self, runs: pd.DataFrame) -> dict[str, Contender]:
        axes = self._axes(runs)
        values = [_values(self.setups[name], axes) for name in runs["setup"]]
        labels = pd.Series(list(map(label_of, runs["arch"], values)), runs.index)
        varied = dict(zip(labels, values, strict=True))
        found = [self._contender(k, runs[labels == k], v) for k, v in varied.items()]
        found.sort(key=lambda c: (c.arch != REFERENCE, c.arch, *map(_in_order, c.varied.values())))
        return {contender.label: contender for contender in found}

    def _axes(self, runs: pd.DataFrame) -> list[str]:
        """The fewest settings that tell each architecture's variants apart; swept ones first."""
        kinds = runs[["arch", "setup"]].drop_duplicates()
        paths, setups = " ".join(runs["run"]), [self.setups[name] for name in kinds["setup"]]
        axes: list[str] = []
        marks = list(kinds["arch"])
        for key in sorted(differing(setups), key=lambda key: f"{key}=" not in paths):
            finer = [(mark, repr(s.get(key))) for mark, s in zip(marks, setups, strict=True)]
            if len(set(finer)) > len(set(marks)):
                axes, marks = [*axes, key], finer
        return axes

    def _contender(self, label: str, runs: pd.DataFrame, varied: dict[str, Any]) -> Contender:
        runs = runs.sort_values("status", key=lambda status: status != "done", kind="stable")
        if (copies := runs["seed"].duplicated()).any():
            self.notes.append(
                f"{label}: a seed counts once, so {copies.sum()} of {len(runs)} runs are left out, "
                f"such as {runs['run'][copies].iloc[0]}."
            )
        runs = runs[~copies].astype({"seed": int}).set_index("seed").sort_index()
        done = runs["run"][runs["status"] == "done"]
        curves = {seed: self.curves[run] for seed, run in done.items() if run in self.curves}
        groups = {seed: self.groups[run] for seed, run in done.items() if run in self.groups}
        return Contender(label, self.setups[runs["setup"].iloc[0]], varied, runs, curves, groups)

    def _baselines(self, runs: pd.DataFrame) -> pd.DataFrame:
        same = self.baselines[self.baselines["test"] == runs["test"].iloc[0]]
        return same.drop_duplicates("policy")


def _with_rates(table: pd.DataFrame) -> pd.DataFrame:
    for problem in registry.problems():
        table = problem.with_rates(table)
    return table


def _values(setup: Setup, axes: Sequence[str]) -> dict[str, Any]:
    """An architecture goes without the settings that only others have."""
    return {key: setup[key] for key in axes if key in setup}


def _clock(setup: Setup) -> str:
    """What a run's seconds depend on, besides its architecture."""
    placement = [value for key, value in sorted(setup.items()) if key.startswith("placement.")]
    return json.dumps([setup["machine"]["device"], placement], sort_keys=True)


def _in_order(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0, str(value))


def _pairs(contenders: Sequence[Contender]) -> list[tuple[str, str]]:
    """Architectures at equal settings, and each variant against its architecture's first."""
    first = {contender.arch: contender for contender in reversed(contenders)}
    return [
        (a.label, b.label)
        for b, a in itertools.combinations(contenders, 2)
        if all(b.varied.get(k, v) == v for k, v in a.varied.items()) or b is first[a.arch]
    ]
