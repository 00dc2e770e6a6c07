import os

from hypothesis import HealthCheck, settings

COMMON = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("quick", max_examples=50, derandomize=False, **COMMON)
settings.register_profile("ci", max_examples=50, derandomize=True, **COMMON)
settings.register_profile("deep", max_examples=2000, derandomize=False, **COMMON)
settings.load_profile("ci" if os.environ.get("CI") else "quick")
