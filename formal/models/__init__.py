"""The definitions as plain data, shared by both layers. Nothing here does inference."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
