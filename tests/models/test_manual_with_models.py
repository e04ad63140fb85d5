"""The examples in the README and docs/ that need torchvision or timm."""

import pytest
from docs_support import check_session, examples


@pytest.mark.parametrize(
    "session", list(examples("console", with_model_libraries=True))
)
def test_console(session, tmp_path):
    check_session(session, tmp_path)
