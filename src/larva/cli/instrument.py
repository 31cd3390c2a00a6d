"""`larva instrument`: make a finished binary count what it executes."""

from __future__ import annotations

from larva.cli.options import Command, Option

COMMAND = Command(
    "instrument",
    "BINARY -o OUT [OPTION...]",
    "Copy an x86-64 ELF executable or shared object so that it counts what it executes, in OUT.lprof or LARVA_PROFILE.",
    [
        Option("-o", "the file to write", "OUT"),
        Option("--count", "what to count (default: blocks)", choices=("calls", "blocks", "edges")),
        Option("--locked", "use slow atomic increments, for a process that needs the gs register for itself"),
        Option(
            "--trap-old-code", "fill the original code with int3, so that anything left uncounted stops the program"
        ),
    ],
)


def main(arguments: list[str]) -> int:
    parsed = COMMAND.parse(arguments)
    output = parsed.get("-o")
    if len(parsed.words) != 1 or output is None:
        raise COMMAND.error("one binary and -o OUT are needed")

    from larva.rewrite.instrument import instrument
    from larva.rewrite.progress import progress_bar

    with progress_bar("instrumenting") as progress:
        summary = instrument(
            parsed.words[0],
            output,
            parsed.get("--count") or "blocks",
            locked=parsed.has("--locked"),
            trap_old_code=parsed.has("--trap-old-code"),
            progress=progress,
        )
    counters = f"{summary.counters:,} {summary.sharing} counters"
    print(f"{output} ({summary.functions:,} functions, {counters}, profile {summary.profile_name})")
    if summary.uncounted:
        print("not counted:", *summary.uncounted, sep="\n  ")
    return 0
