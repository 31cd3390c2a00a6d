"""Turns a phi of new objects that never change into one phi for each field that is read.

    v = new Vector(...); loop (...) v = v.Plus(step);

A phi lets its operands escape, so this is what allows such a loop to run without allocating. An object counts as
unchanging if only its own block stores to it, since then nothing does once a phi can see it.
"""

from __future__ import annotations

from larva.ir import REF, Block, Function, Instr, Type, graph, ops

Field = tuple[Type, int]


def split_merged_objects(function: Function) -> bool:
    phis = [phi for block in function.blocks for phi in block.phis if phi.type is REF]
    if not any(arg.op is ops.NEW for phi in phis for arg in phi.args):
        return False
    homes = {phi: block for block in function.blocks for phi in block.phis if phi.type is REF}
    neighbours: dict[Instr, list[Instr]] = {phi: [] for phi in phis}
    for phi in phis:
        for arg in phi.args:
            neighbours[phi].append(arg)
            neighbours.setdefault(arg, []).append(phi)
    spoilt = {value for value in neighbours if value not in homes and (value.op is not ops.NEW or value.args)}
    reads: dict[Instr, list[Instr]] = {}
    for block in function.blocks:
        made_here = set()
        for instr in block.instrs:
            if instr.op is ops.NEW:
                made_here.add(instr)
            for position, arg in enumerate(instr.args):
                if arg not in neighbours:
                    continue
                if instr.op is ops.LOAD or instr.op is ops.CHECK_NULL:
                    reads.setdefault(arg, []).append(instr)
                elif instr.op is not ops.STORE or position or arg not in made_here:
                    spoilt.add(arg)
    replacements: dict[Instr, Instr] = {}
    seen: set[Instr] = set()
    for phi in phis:
        web = _connected(phi, neighbours, seen)
        classes = {value.data for value in web if value.op is ops.NEW}
        if len(classes) == 1 and not classes.pop().destructor and spoilt.isdisjoint(web):
            merges = [value for value in web if value in homes]
            _split(merges, [read for merge in merges for read in reads.get(merge, ())], homes, replacements)
    if replacements:
        for block in function.blocks:
            block.instrs = [instr for instr in block.instrs if instr not in replacements]
        graph.substitute(function, replacements)
    return bool(replacements)


def _connected(start: Instr, neighbours: dict[Instr, list[Instr]], seen: set[Instr]) -> list[Instr]:
    web = []
    work = [start]
    while work:
        value = work.pop()
        if value not in seen:
            seen.add(value)
            web.append(value)
            work += neighbours[value]
    return web


def _split(
    merges: list[Instr], reads: list[Instr], homes: dict[Instr, Block], replacements: dict[Instr, Instr]
) -> None:
    fields: dict[Field, dict[Instr, Instr]] = {}
    for read in reads:
        if read.op is ops.CHECK_NULL:
            replacements[read] = read.args[0]  # it has no uses, and only has to go
            continue
        field = (read.type, read.data[0])
        if field not in fields:
            fields[field] = _merge_field(merges, read, homes)
        replacements[read] = fields[field][read.args[0]]


def _merge_field(merges: list[Instr], load: Instr, homes: dict[Instr, Block]) -> dict[Instr, Instr]:
    """For each phi of objects, a phi of what `load` reads from them."""
    values = {merge: Instr(ops.PHI, load.type, [], list(merge.data)) for merge in merges}
    for merge, phi in values.items():
        homes[merge].phis.append(phi)
        for arg, source in zip(merge.args, merge.data, strict=True):
            value = values.get(arg)
            if value is None:
                value = Instr(ops.LOAD, load.type, [arg], load.data, load.location)
                source.instrs.insert(-1, value)
            phi.args.append(value)
    return values
