from jaxatc.atc.observing.observation import Observation

__all__ = ["Observation"]
