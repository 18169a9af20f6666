"""The environment for each `env.order`."""

from jaxatc.allocation.orders.agent_first import AgentFirstEnv
from jaxatc.allocation.orders.task_first import TaskFirstEnv

ORDERS: dict[str, type[AgentFirstEnv | TaskFirstEnv]] = {
    "task-first": TaskFirstEnv,
    "agent-first": AgentFirstEnv,
}
