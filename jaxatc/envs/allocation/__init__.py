"""Coalition task allocation. `rules.join` is the game; `env.AllocationEnv` wraps it."""

from jaxatc.envs.allocation.agent_first import AgentFirstEnv
from jaxatc.envs.allocation.config import AllocationConfig
from jaxatc.envs.allocation.env import AllocationEnv
from jaxatc.envs.allocation.instance import Instance
from jaxatc.envs.allocation.task_first import TaskFirstEnv

ORDERS: dict[str, type[AgentFirstEnv | TaskFirstEnv]] = {
    "task-first": TaskFirstEnv,
    "agent-first": AgentFirstEnv,
}

__all__ = ["ORDERS", "AllocationConfig", "AllocationEnv", "Instance"]
