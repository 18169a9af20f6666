from jaxatc.envs import allocation, atc

__all__ = ["allocation", "atc"]
