"""The one way in which tests build and run programs, in any configuration."""

from harness.configurations import CONFIGURATIONS, Configuration
from harness.programs import ROOT, SHARED, Program, build_program, need_shared, need_tool, runner_for

__all__ = [
    "CONFIGURATIONS",
    "ROOT",
    "SHARED",
    "Configuration",
    "Program",
    "build_program",
    "need_shared",
    "need_tool",
    "runner_for",
]
