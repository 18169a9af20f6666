"""A plan as a table."""

import numpy as np
import pandas as pd

from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.allocation.instance import constraints_of
from jaxatc.allocation.planners.timetable import Timetable


def stops(named: NamedInstance, plan: Timetable) -> pd.DataFrame:
    """A row for each visit. An instance with deadlines has two more columns."""
    visits = [(agent, task) for agent, route in enumerate(plan.routes) for task in route]
    agents, tasks = np.transpose(visits)
    columns = {
        "agent": agents,
        "agent_name": [named.agents[agent] for agent in agents],
        "task": tasks,
        "task_name": [named.tasks[task] for task in tasks],
        "arrival": plan.arrival[tasks, agents],
        "start": plan.start[tasks],
        "end": plan.end[tasks],
    }
    deadline = np.asarray(constraints_of(named.instance).deadline)[tasks]
    if (has_one := np.isfinite(deadline)).any():
        columns["deadline"] = np.where(has_one, deadline, np.nan)
        columns["lateness"] = plan.lateness[tasks]
    return pd.DataFrame(columns)
