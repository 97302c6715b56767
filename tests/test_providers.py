"""A provider's behaviour follows from its profile, never from its name."""

import re
from typing import get_args

from agent.providers import PROVIDERS
from agent.values import Provider
from tests.support.shared import ROOT


def test_every_provider_name_has_profile():
    assert set(get_args(Provider)) == PROVIDERS.keys()


def test_no_module_compares_provider_name():
    comparison_pattern = re.compile(rf'(==|!=| in [({{\[]) ?"({"|".join(PROVIDERS)})"')
    paths = [path for package in ("agent", "components") for path in (ROOT / package).rglob("*.py")]
    assert paths
    assert [path.name for path in paths if comparison_pattern.search(path.read_text("utf-8"))] == []
