"""plan.toml: the questions, thresholds and margins, fixed before the runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field

from jaxatc.core.errors import InputError, unknown
from jaxatc.core.settings import Positive, Real
from jaxatc.problem.metrics import Metric
from jaxatc.reports.metrics import SPEEDUPS
from jaxatc.tables.toml import read_toml

PLAN_FILE = "plan.toml"
EXAMPLES = {
    "questions": "[[questions]]",
    "glossary": 'glossary = { mean_return = "What it means." }',
    "contenders": 'contenders = { gat = "atc-stage4/gat" }',
    "compare": 'compare = [["gat", "deepsets"]]',
    "claims": 'claims = [{ text = "...", compare = ["gat", "deepsets"], '
    'metric = "mean_return", says = "better" }]',
}


def _known_metric(name: str, info: pydantic.ValidationInfo) -> str:
    if info.context and name not in info.context:
        raise unknown("metric", name, info.context)
    return name


MetricName = Annotated[str, pydantic.AfterValidator(_known_metric)]


class _Strict(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, given: object) -> object:
        if isinstance(given, dict) and (strays := given.keys() - cls.model_fields.keys()):
            raise unknown("key", min(strays), cls.model_fields)
        return given


class Criteria(_Strict):
    threshold: Real | None = None
    metrics: list[MetricName] | None = None
    margins: dict[MetricName, Positive] = {}

    @pydantic.model_validator(mode="after")
    def _ratios_exceed_one(self) -> Self:
        if any(self.margins.get(name, 2) <= 1 for name in SPEEDUPS):
            raise ValueError("the margin of a speed-up is a factor above 1, such as 1.25")
        return self


class Claim(_Strict):
    text: str
    compare: tuple[str, str]
    metric: MetricName
    says: Literal["equal", "better"] | Real  # of the first, or the estimate that is claimed


class Question(Criteria):
    name: Annotated[str, Field(pattern=r"^[\w-]{1,60}$")]  # of its figure and tables
    title: str = ""
    text: str = ""
    contenders: Annotated[dict[str, str], Field(min_length=1)]  # label: folder of seeds
    compare: list[tuple[str, str]] = []
    claims: list[Claim] = []
    confirmatory: bool = False  # the comparisons of all such questions are corrected together

    @pydantic.model_validator(mode="after")
    def _pairs_are_known(self) -> Self:
        for label in (label for pair in self.compare for label in pair):
            if label not in self.contenders:
                raise unknown("contender", label, self.contenders)
        if any(a == b for a, b in self.compare):
            raise ValueError("a pair in compare names one contender twice")
        if any(claim.compare not in self.compare for claim in self.claims):
            raise ValueError("a claim's pair must also be in compare")
        return self


class Plan(Criteria):
    title: str = ""
    text: str = ""
    conclusion: str = ""  # the author's, written once the results are in
    glossary: dict[str, str] = {}  # by the name of an environment, metric, baseline or contender
    questions: list[Question] = []

    def metrics_of(self, question: Question) -> list[str] | None:
        return question.metrics or self.metrics

    @property
    def confirmatory(self) -> dict[str, int]:
        """The number of comparisons that each confirmatory question plans."""
        return {
            question.name: len(question.compare) * len(self.metrics_of(question) or ())
            for question in self.questions
            if question.confirmatory
        }

    @pydantic.model_validator(mode="after")
    def _questions_agree(self, info: pydantic.ValidationInfo) -> Self:
        usual = [name for name, metric in (info.context or {}).items() if metric.compared]
        for question in self.questions:
            if question.confirmatory and not (question.compare and self.metrics_of(question)):
                raise ValueError(
                    f"{question.name} is confirmatory, so it needs compare and metrics"
                )
            compared = self.metrics_of(question) or usual
            if any(claim.metric not in compared for claim in question.claims):
                raise ValueError(f"a claim of {question.name} needs its metric in metrics")
        if len({question.name.lower() for question in self.questions}) < len(self.questions):
            raise ValueError("two questions have the same name")
        return self


def read_plan(folder: Path, metrics: Mapping[str, Metric]) -> Plan:
    path = folder / PLAN_FILE
    try:
        document = read_toml(path, "a plan") if path.exists() else {}
        return Plan.model_validate(document, context={**metrics, **SPEEDUPS})
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        reason = first["msg"].removeprefix("Value error, ").rstrip(".")
        ending = "" if reason.endswith("?") else "."
        key = first["loc"][2 if len(first["loc"]) > 2 else 0] if first["loc"] else ""
        if first["type"] != "value_error" and key in EXAMPLES:
            ending += f" Write it as {EXAMPLES[str(key)]}"
        raise InputError(f"{path}: {place:.100}{': ' * bool(place)}{reason}{ending}") from None
