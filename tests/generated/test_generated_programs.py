"""Generated programs must print what their Python twins compute.

For a longer hunt, give a range of seeds: LARVA_SEEDS=0:10000 pytest tests/generated --all
"""

import os

import pytest

from generated.programs import batch
from larva.source import SourceFile

FIRST, END = map(int, os.environ.get("LARVA_SEEDS", "0:40").split(":"))
BATCH = 20


@pytest.mark.parametrize("first", range(FIRST, END, BATCH))
def test_programs_agree_with_their_twins(build, configuration, first):
    source, expected = batch(range(first, min(first + BATCH, END)))
    finished = build(SourceFile("random.ant", source), configuration).run_counted(may_leave={"cycles"})
    assert (finished.returncode, finished.stdout.decode()) == (0, expected), finished.stderr
