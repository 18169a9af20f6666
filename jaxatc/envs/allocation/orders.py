"""The environment for each `env.order`."""

from jaxatc.envs.allocation.agent_first import AgentFirstEnv
from jaxatc.envs.allocation.task_first import TaskFirstEnv

ORDERS: dict[str, type[AgentFirstEnv | TaskFirstEnv]] = {
    "task-first": TaskFirstEnv,
    "agent-first": AgentFirstEnv,
}
