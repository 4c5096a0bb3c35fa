"""Features from other packages, by name."""

from collections.abc import Callable

from nmtsmt.core.registry import Registry
from nmtsmt.features.base import Feature

FEATURES: Registry[Callable[[], Feature]] = Registry("feature", "nmtsmt.features", {})
