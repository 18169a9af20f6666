from jaxatc.atc.views.replay import Replay

__all__ = ["Replay"]
