import pytest

pytest.register_assert_rewrite("trust.choices", "trust.device_steps", "trust.registry_steps")
