"""Statements, and the expressions that branch as they do."""

from __future__ import annotations

from larva import ir
from larva.antril.check import typed
from larva.antril.lower import calls, conversions, iterators, locals, scopes
from larva.antril.lower.emitter import Emitter, Guard, Handler, executes, fills, tests
from larva.antril.lower.expressions import evaluate
from larva.antril.lower.places import Memory, Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_FEWEST_CASES = 3


@executes(typed.Block)
def _block(em: Emitter, node: typed.Block) -> None:
    outer, em.block_span = em.block_span, node.span
    slot_count = len(em.function.slots)
    locals.declare_hoisted(em, node.hoisted)
    for statement in node.statements:
        em.execute(statement)
    if outer:  # the function's own scope ends with it
        scopes.end(em, slot_count)
    em.block_span = outer


@executes(typed.Declare)
def _declare(em: Emitter, node: typed.Declare) -> None:
    locals.declare(em, node.local, node.value)


@executes(typed.Evaluate)
def _evaluate(em: Emitter, node: typed.Evaluate) -> None:
    evaluate(em, node.value)


@executes(typed.If)
def _if(em: Emitter, node: typed.If) -> None:
    b, done = em.b, ir.Block()
    for span, condition, body in node.branches:
        if not b.is_reachable:
            break
        if em.unit.is_located:
            em.at(span)
        then, otherwise = ir.Block(), ir.Block()
        em.test(condition, then, otherwise)
        b.enter(then)
        em.execute(body)
        b.jump(done)
        b.enter(otherwise)
    if node.otherwise:
        em.execute(node.otherwise)
    b.enter(done)


@fills(typed.Conditional)
def _conditional(em: Emitter, node: typed.Expr, place: Place) -> None:
    """Follows the last arms in a loop, since a chain of `??` may be of any length."""
    b, done = em.b, ir.Block()
    while isinstance(node, typed.Conditional) and b.is_reachable:
        then, otherwise = ir.Block(), ir.Block()
        em.test(node.condition, then, otherwise)
        b.enter(then)
        if b.is_reachable:
            em.fill(place, node.then)
            b.jump(done)
        b.enter(otherwise)
        node = node.otherwise
    if b.is_reachable:
        em.fill(place, node)
    b.enter(done)


@tests(typed.Logical)
def _logical(em: Emitter, node: typed.Logical, if_true: ir.Block, if_false: ir.Block) -> None:
    for operand in node.operands[:-1]:
        rest = ir.Block()
        em.test(operand, *((rest, if_false) if node.is_and else (if_true, rest)))
        em.b.enter(rest)
        if not em.b.is_reachable:
            return
    em.test(node.operands[-1], if_true, if_false)


@executes(typed.Loop)
def _loop(em: Emitter, node: typed.Loop) -> None:
    b = em.b
    head, body, step, done = ir.Block(), ir.Block(), ir.Block(), ir.Block()
    em.exits[node] = len(em.guards), done, step
    b.enter(head)
    em.test(node.condition, body, done)
    b.enter(body)
    slot_count = len(em.function.slots)
    if node.first:
        em.execute(node.first)
    em.execute(node.body)
    b.enter(step)
    scopes.end(em, slot_count)
    for statement in node.step:
        em.execute(statement)
    b.jump(head)
    b.enter(done)
    scopes.end(em, slot_count)


@executes(typed.Break, typed.Continue)
def _jump(em: Emitter, node: typed.Break | typed.Continue) -> None:
    depth, after, again = em.exits[node.target]
    target = after if isinstance(node, typed.Break) else again
    em.leave(depth, target, lambda: em.b.jump(target))


@executes(typed.Switch)
def _switch(em: Emitter, node: typed.Switch) -> None:
    done = ir.Block()
    em.exits[node] = len(em.guards), done, done

    def run(body: typed.Expr | typed.Stmt) -> None:
        assert isinstance(body, typed.Stmt)
        em.execute(body)

    _arms(em, node.subject, node.arms, run, done)
    em.b.enter(done)


@fills(typed.SwitchExpr)
def _switch_expression(em: Emitter, node: typed.SwitchExpr, place: Place) -> None:
    done = ir.Block()

    def run(body: typed.Expr | typed.Stmt) -> None:
        assert isinstance(body, typed.Expr)
        em.fill(place, body)

    _arms(em, node.subject, node.arms, run, done)
    calls.throw_new(em, "NoMatch")
    em.b.enter(done)


def _arms(
    em: Emitter,
    subject: typed.Bind,
    arms: list[typed.Arm],
    run: Callable[[typed.Expr | typed.Stmt], None],
    done: ir.Block,
) -> None:
    """Run the first arm that matches, and go to `done`. Leaves the builder where none has."""
    b = em.b
    evaluate(em, subject)
    start = 0
    while start < len(arms) and b.is_reachable:
        end = start
        while end < len(arms) and arms[end].cases is not None:
            end += 1
        group, unmatched = arms[start:end], ir.Block()
        is_table = sum(len(arm.cases or ()) for arm in group) >= _FEWEST_CASES
        group = group if is_table else arms[start : start + 1]
        blocks = [ir.Block() for _ in group]
        if is_table:
            cases: dict[int, ir.Block] = {}
            for arm, block in zip(group, blocks, strict=True):
                cases |= {case: block for case in arm.cases or () if case not in cases}
            b.switch(em.scalar(typed.Variable(subject.local)), cases, unmatched)
        else:
            locals.declare_hoisted(em, group[0].hoisted)
            em.test(group[0].test, blocks[0], unmatched)
        for arm, block in zip(group, blocks, strict=True):
            b.enter(block)
            if b.is_reachable:
                locals.declare_hoisted(em, arm.hoisted if is_table else [])
                run(arm.body)
                b.jump(done)
        b.enter(unmatched)
        start += len(group)


@executes(typed.Return)
def _return(em: Emitter, node: typed.Return) -> None:
    if em.frame:
        iterators.finish(em)
        return
    value = typed.Variable(em.made) if em.made else node.value or typed.NOTHING
    type = em.concrete(value.type)
    if em.guards:
        pending = em.scratch(type)
        em.fill(pending, value)
        em.leave(0, node, lambda: em.give(type, pending.load(em)))
    elif em.result_local:
        em.b.ret()
    elif em.shapes.of(type).is_large:
        em.fill(Memory(type, em.function.parameters[-1]), value)
        em.b.ret()
    else:
        em.b.ret(*em.value(value))


@executes(typed.Throw)
def _throw(em: Emitter, node: typed.Throw) -> None:
    em.throw(_instance(em, node))


@executes(typed.Delete)
def _delete(em: Emitter, node: typed.Delete) -> None:
    em.b.emit(ir.ops.DELETE, ir.VOID, [_instance(em, node)])


def _instance(em: Emitter, node: typed.Throw | typed.Delete) -> ir.Instr:
    instance = em.scalar(node.value)
    em.at(node.span)
    em.b.check_null(instance)
    return instance


@executes(typed.Try)
def _try(em: Emitter, node: typed.Try) -> None:
    cleanup = node.cleanup
    if cleanup:
        _guarded(em, lambda: _try_catch(em, node), lambda: em.execute(cleanup))
    else:
        _try_catch(em, node)


@executes(typed.Region)
def _region(em: Emitter, node: typed.Region) -> None:
    em.b.emit(ir.ops.ENTER_REGION, ir.VOID, [])
    _guarded(em, lambda: em.execute(node.body), lambda: em.b.emit(ir.ops.LEAVE_REGION, ir.VOID, []))


def _try_catch(em: Emitter, node: typed.Try) -> None:
    if not node.catches:
        em.execute(node.body)
        return
    b, handler, done = em.b, Handler(), ir.Block()
    outer, em.handler = em.handler, handler
    slot_count = len(em.function.slots)
    em.execute(node.body)
    em.handler = outer
    b.jump(done)
    b.enter(handler.block)
    scopes.end(em, slot_count)
    exception = b.read(handler.exception)
    for catch in node.catches:
        if b.is_reachable:
            caught, other = ir.Block(), ir.Block()
            b.branch(
                conversions.is_instance(em, exception, em.program.any, em.concrete(catch.thrown.type)), caught, other
            )
            b.enter(caught)
            slot_count = len(em.function.slots)
            locals.declare(em, catch.thrown, [exception])
            em.execute(catch.body)
            scopes.end(em, slot_count)
            b.jump(done)
            b.enter(other)
    em.throw(exception)
    b.enter(done)


def _guarded(em: Emitter, body: Callable[[], None], cleanup: Callable[[], object]) -> None:
    """Run `body`, and `cleanup` however it is left."""
    b, guard, handler, done = em.b, Guard(), Handler(), ir.Block()
    depth, outer = len(em.guards), em.handler
    em.guards.append(guard)
    em.handler = handler
    body()
    em.handler = outer
    em.leave(depth, done, lambda: b.jump(done))
    b.enter(handler.block)
    em.leave(depth, handler, lambda: em.throw(b.read(handler.exception)))
    em.guards.pop()
    b.enter(guard.block)
    cleanup()
    blocks = [ir.Block() for _ in guard.routes]
    if len(blocks) > 1:
        b.switch(b.read(guard.route), dict(enumerate(blocks[1:], 1)), blocks[0])
    for block, (_, go_on) in zip(blocks, guard.routes.values(), strict=True):
        b.enter(block)
        go_on()
    b.enter(done)
