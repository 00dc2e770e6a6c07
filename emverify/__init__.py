"""Learn whether an EM implementation is right, and see why not."""

import sys

import lazy_loader

import formal
import numeric
import proofs

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += ["formal", "numeric", "proofs"]

# So that `from emverify.formal import likelihood` works. The three packages are lazy too.
sys.modules.update({f"emverify.{layer.__name__}": layer for layer in (formal, numeric, proofs)})
