"""The selection rule of every operation that is left after legalising."""

from __future__ import annotations

from larva.backend.x64.rules import calls, conditions, control, floats, integers, memory

RULES = calls.RULES | conditions.RULES | control.RULES | floats.RULES | integers.RULES | memory.RULES
