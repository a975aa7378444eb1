import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support")

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")
