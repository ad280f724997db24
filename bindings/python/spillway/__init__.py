"""A guard against fallback storms, and a classifier for providers' errors."""

from ._classify import Judgement, Reason, classify
from ._core import VERSION as __version__
from ._guard import Guard

__all__ = ["Guard", "Judgement", "Reason", "__version__", "classify"]
