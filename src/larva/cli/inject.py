"""`larva inject`: link freestanding code into a finished binary."""

from __future__ import annotations

from larva.cli.options import Command, Option

COMMAND = Command(
    "inject",
    "BINARY OBJECT... -o OUT [OPTION...]",
    "Copy an x86-64 ELF executable or shared object, adding freestanding code from .o, .a and .c files.",
    [
        Option("-o", "the file to write", "OUT"),
        Option("--init", "call SYMBOL before the program starts; may be repeated", "SYMBOL"),
        Option("--hook", "call SYMBOL on entry to FUNCTION, a name or 0xADDRESS; may be repeated", "FUNCTION=SYMBOL"),
    ],
)


def main(arguments: list[str]) -> int:
    parsed = COMMAND.parse(arguments)
    output = parsed.get("-o")
    if len(parsed.words) < 2 or output is None:
        raise COMMAND.error("a binary, at least one object and -o OUT are needed")
    hooks = []
    for hook in parsed.all("--hook"):
        function, _, symbol = hook.rpartition("=")
        if not function or not symbol:
            raise COMMAND.error(f"--hook takes FUNCTION=SYMBOL, not `{hook}`")
        hooks.append((function, symbol))

    from larva.rewrite.inject import inject
    from larva.rewrite.progress import progress_bar

    binary, *inputs = parsed.words
    with progress_bar("injecting") as progress:
        inject(binary, inputs, output, initializers=parsed.all("--init"), hooks=hooks, progress=progress)
    print(output)
    return 0
