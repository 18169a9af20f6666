from jaxatc.allocation.views.replay import PlanReplay

__all__ = ["PlanReplay"]
