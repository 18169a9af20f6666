from jaxatc.allocation.orders.agent_first import AgentView

__all__ = ["AgentView"]
