from jaxatc.atc.rules.separation import Conflicts

__all__ = ["Conflicts"]
