from jaxatc.core.compiling import jit

__all__ = ["jit"]
