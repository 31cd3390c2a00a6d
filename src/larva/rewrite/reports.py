"""A profile as text for people, and in the formats of other tools."""

from __future__ import annotations

import json
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator

from larva.rewrite.page import render_page
from larva.rewrite.profile import Profile, ProfiledBlock, ProfiledFunction

DEFAULT_TOP = 20


def _place(located: ProfiledFunction | ProfiledBlock) -> str:
    return f"  {posixpath.basename(located.file)}:{located.line}" if located.line else ""


def render_text(profile: Profile, top: int = DEFAULT_TOP) -> str:
    functions = profile.hottest_functions()
    total = sum(function.instructions for function in functions)
    lines = [profile.summary()]
    if not profile.is_exact:
        lines.append(Profile.INEXACT)
    if profile.mode == "calls":
        lines += ["", f"{'calls':>15}  function"]
        lines += [f"{function.calls:15,}  {function.name}{_place(function)}" for function in functions[:top]]
    else:
        lines += ["", f"{'share':>6} {'instructions':>17} {'calls':>15}  function"]
        for function in functions[:top]:
            numbers = f"{function.instructions / (total or 1):6.1%} {function.instructions:17,} {function.calls:15,}"
            lines.append(f"{numbers}  {function.name}{_place(function)}")
        blocks = [(block, function) for function in functions for block in function.blocks if block.count]
        blocks.sort(key=lambda pair: (-pair[0].count * pair[0].instructions, pair[0].address))
        lines += ["", f"{'share':>6} {'address':>17} {'count':>15}  block"]
        for block, function in blocks[:top]:
            numbers = f"{block.count * block.instructions / (total or 1):6.1%} {block.address:#17x} {block.count:15,}"
            lines.append(f"{numbers}  {function.name}+{block.address - function.address:#x}{_place(block)}")
    if profile.uncounted:
        lines += ["", "not counted:", *(f"  {code}" for code in profile.uncounted)]
    return "\n".join(lines) + "\n"


def render_json(profile: Profile) -> str:
    def place(located: ProfiledFunction | ProfiledBlock) -> dict[str, str | int]:
        return {"file": located.file, "line": located.line} if located.line else {}

    blocks = [block for function in profile.functions for block in function.blocks]
    document: dict[str, object] = {
        "binary": profile.binary,
        "mode": profile.mode,
        "runs": profile.runs,
        "exact": profile.is_exact,
        "functions": [
            {"name": f.name, "address": f.address, "calls": f.calls, "size": f.size, **place(f)}
            for f in profile.functions
        ],
        "blocks": [
            {
                "address": b.address,
                "count": b.count,
                "size": b.end - b.address,
                "instructions": b.instructions,
                **place(b),
            }
            for b in blocks
        ],
        "uncounted": [code._asdict() for code in profile.uncounted],
    }
    if profile.mode == "edges":
        document["edges"] = [
            {"from": block.address, "to": target, "count": count} for block in blocks for target, count in block.edges()
        ]
    return json.dumps(document) + "\n"


def _bolt_names(profile: Profile) -> dict[ProfiledFunction, str]:
    """BOLT numbers the local symbols of one name, and names a function that has no symbol after its address."""
    names = {}
    seen: Counter[str] = Counter()
    for function in profile.functions:
        name = function.symbol.replace("\\", "\\\\").replace(" ", "\\ ") or f"__BOLT_FDE_FUNCat{function.address:x}"
        if function.is_local:
            seen[name] += 1
            name += f"/{seen[name]}"
        names[function] = name
    return names


def _fdata_lines(profile: Profile) -> Iterator[str]:
    names = _bolt_names(profile)
    if profile.mode == "blocks":
        yield "no_lbr"
        for function, name in names.items():
            # BOLT adds up the samples in each of its own blocks, which calls do not end.
            counted = (block for block in function.blocks if block.count and not block.is_joined)
            yield from (f"1 {name} {block.address - function.address:x} {block.count}" for block in counted)
        return

    owners = {block.address: (function, block) for function in profile.functions for block in function.blocks}
    arrivals: Counter[int] = Counter()
    for function, name in names.items():
        for block in function.blocks:
            calls = [(block.target, block.count)] if block.ending == "call" else []
            for target, count in [*calls, *block.edges()] if block.count else ():
                if count and target in owners:
                    arrivals[target] += count
                    owner, reached = owners[target]
                    if not reached.is_joined:
                        source = f"1 {name} {block.last - function.address:x}"
                        yield f"{source} 1 {names[owner]} {target - owner.address:x} 0 {count}"
    for function, name in names.items():
        entries = function.blocks[0].count if function.blocks else function.calls
        if entries > arrivals[function.address]:
            yield f"0 [unknown] 0 1 {name} 0 0 {entries - arrivals[function.address]}"
        # What no direct edge explains came through the function's indirect jump, if only one ran.
        jumps = [block for block in function.blocks if block.ending == "indirect jump" and block.count]
        for block in function.blocks[1:] if len(jumps) == 1 else ():
            if (count := block.count - arrivals[block.address]) > 0:
                source = f"1 {name} {jumps[0].last - function.address:x}"
                yield f"{source} 1 {name} {block.address - function.address:x} 0 {count}"


def render_fdata(profile: Profile) -> str:
    return "".join(line + "\n" for line in _fdata_lines(profile))


def render_callgrind(profile: Profile) -> str:
    numbers: dict[tuple[str, str], int] = {}

    def named(key: str, name: str) -> str:
        """Names are always numbered, since one that starts with a parenthesis would otherwise be taken for a number."""
        identity = ("file" if key in ("fl", "fi") else key, name)
        if identity in numbers:
            return f"{key}=({numbers[identity]})"
        numbers[identity] = len(numbers) + 1
        return f"{key}=({len(numbers)}) {name or '???'}"

    functions = [function for function in profile.functions if function.calls or function.instructions]
    calls = sum(function.calls for function in functions)
    has_blocks = profile.mode != "calls"
    totals = f"{sum(function.instructions for function in functions)} {calls}" if has_blocks else f"{calls}"
    lines = ["# callgrind format", "version: 1", "creator: larva", f"cmd: {profile.binary}", "positions: instr line"]
    lines += [f"events: {'Ir ' * has_blocks}Calls", f"summary: {totals}", "", named("ob", profile.binary)]
    for function in functions:
        file = function.file
        lines += [named("fl", file), named("fn", function.name)]
        lines.append(f"{function.address:#x} {function.line} {'0 ' * has_blocks}{function.calls}")
        for block in function.blocks:
            if block.count:
                if block.file != file:
                    file = block.file
                    lines.append(named("fi", file))
                lines.append(f"{block.address:#x} {block.line} {block.count * block.instructions}")
    return "\n".join([*lines, f"totals: {totals}", ""])


FORMATS: dict[str, Callable[[Profile], str]] = {
    "text": render_text,
    "json": render_json,
    "fdata": render_fdata,
    "callgrind": render_callgrind,
    "html": render_page,
}
