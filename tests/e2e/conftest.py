"""Loads the test bed where it can run. Elsewhere the tests that need it are skipped, or with CI=true fail."""
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any, NoReturn

import pytest

from bed.prerequisites import missing

_MISSING = missing()
_NEED_NO_BED = ("test_programs.py", "test_history.py", "test_report.py", "test_agent.py", "test_limits.py",
                "test_completion.py", "test_docs.py", "test_packages.py", "test_plugin.py", "test_scale.py")


class _SkippedModule(pytest.Module):
    """Never imports its file, whose own imports may be among the missing things."""

    def collect(self) -> NoReturn:
        pytest.skip("the test bed lacks " + "; ".join(_MISSING))


def pytest_configure(config: pytest.Config) -> None:
    if not _MISSING:
        config.pluginmanager.import_plugin("bed.fixtures")


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Any:
    if _MISSING and module_path.match("test_*.py") and module_path.name not in _NEED_NO_BED:
        return _SkippedModule.from_parent(parent, path=module_path)
    return None


def _fail_if_skipped_in_ci(report: pytest.CollectReport | pytest.TestReport) -> None:
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"with CI=true nothing may be skipped: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report() -> Generator[None, Any, None]:
    _fail_if_skipped_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if not item.get_closest_marker("outside_data"):
        _fail_if_skipped_in_ci(report)
