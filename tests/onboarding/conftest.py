import pytest

from tests.contract import schemas
from tests.onboarding.workflow import Workflow


@pytest.fixture
def action(github, tmp_path):
    yield Workflow(github, tmp_path)
    assert schemas.request_problems(github.requests) == []
