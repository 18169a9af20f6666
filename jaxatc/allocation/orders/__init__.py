"""The environment for each `env.order`."""

from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.orders.agent_first import AgentFirstEnv
from jaxatc.allocation.orders.simultaneous import SimultaneousEnv
from jaxatc.allocation.orders.task_first import TaskFirstEnv

ORDERS: dict[str, type[AllocationEnv]] = {
    "task-first": TaskFirstEnv,
    "agent-first": AgentFirstEnv,
    "simultaneous": SimultaneousEnv,
}
