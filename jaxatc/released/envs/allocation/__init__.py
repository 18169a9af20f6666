from jaxatc.allocation.orders.team_view import EGO_FEATURES, TASK_FEATURES, team_nodes

__all__ = ["EGO_FEATURES", "TASK_FEATURES", "team_nodes"]
