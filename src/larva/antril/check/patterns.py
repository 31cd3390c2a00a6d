"""Patterns, which become ordinary tests and assignments, and the two forms of `switch`."""

from __future__ import annotations

from larva.antril.check import access, calls, casts, constants, conversions, folding, names, operators, traits, typed
from larva.antril.check.context import Context, checks
from larva.antril.check.hierarchy import Instance, find_members
from larva.antril.check.symbols import ConstantSymbol, FunctionSymbol
from larva.antril.check.typed import INVALID, TRUE, Constant, Expr, Local
from larva.antril.check.types import BOOL, NULL, Borrow, Named, Nullable, Type, TypeParameter, non_null
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.source import Span

_WIDEST_RANGE_OF_CASES = 64


def _all(tests: list[Expr]) -> Expr:
    tests = [test for test in tests if test is not TRUE]
    return TRUE if not tests else tests[0] if len(tests) == 1 else typed.Logical(True, tests)


def _do(effect: Expr) -> Expr:
    return typed.Sequence([effect], TRUE)


def match(cx: Context, node: tree.Pattern, value: Expr) -> Expr:
    bind, subject = cx.bind(value, node.span)
    return typed.Sequence([bind], cx.pattern(node, subject))


def _name(cx: Context, name: str | None, span: Span, value: Expr) -> Expr:
    if name is None or name == "_":
        return TRUE
    return _do(typed.Assign(typed.Variable(cx.declare_hoisted(name, value.type, span)), value))


def _narrow(cx: Context, subject: Expr, type: Type | None, span: Span) -> tuple[Expr, Expr]:
    """The test that `subject` is a `type`, or with none that it is not null; and `subject` as such."""
    source = non_null(subject.type)
    type = source if type is None else type
    if type.is_invalid or source.is_invalid:
        return TRUE, typed.Default(type)
    if isinstance(type, Nullable):
        return TRUE, cx.error(span, 2089, "a pattern's type cannot be nullable", f"write `{type.target}`")
    if not conversions.may_be(cx.program, source, type):
        code = 2088 if source.is_reference and type.is_reference else 2089
        cx.error(span, code, f"`{subject.type}` is never `{type}`")
        return TRUE, typed.Default(type)
    if subject.type is type and not traits.is_reference(type) and not type.is_generic:
        return TRUE, subject
    bind, narrowed = cx.bind(typed.Convert(type, subject, span, is_proved=True), span)
    return _all([typed.TypeTest(subject, type), _do(bind)]), narrowed


@checks(tree.AnyPattern)
def _any(cx: Context, node: tree.AnyPattern, subject: Expr) -> Expr:
    return _name(cx, node.name, node.name_span, subject)


@checks(tree.TypePattern)
def _type(cx: Context, node: tree.TypePattern, subject: Expr) -> Expr:
    test, narrowed = _narrow(cx, subject, cx.scope.type(node.type), node.type.span)
    return _all([test, _name(cx, node.name, node.name_span, narrowed)])


@checks(tree.NamePattern)
def _lone_name(cx: Context, node: tree.NamePattern, subject: Expr) -> Expr:
    path = node.type.path
    is_value = len(path) == 1 and (_enum_member(subject, path[0]) or names.names_constant(cx, path[0]))
    if not is_value and cx.scope.names_type(node.type):
        return _narrow(cx, subject, cx.scope.type(node.type), node.span)[0]
    return _compare(cx, subject, [("==", node.value)], node.span)


@checks(tree.ConstantPattern)
def _constant(cx: Context, node: tree.ConstantPattern, subject: Expr) -> Expr:
    return _compare(cx, subject, [("==", node.value)], node.span)


@checks(tree.RelationalPattern)
def _relational(cx: Context, node: tree.RelationalPattern, subject: Expr) -> Expr:
    if node.operator == "!=":
        return operators.negation(_compare(cx, subject, [("==", node.value)], node.span), node.span)
    return _compare(cx, subject, [(node.operator, node.value)], node.span)


@checks(tree.RangePattern)
def _range(cx: Context, node: tree.RangePattern, subject: Expr) -> Expr:
    return _compare(cx, subject, [(">=", node.low), ("<=" if node.is_inclusive else "<", node.high)], node.span)


def _enum_member(subject: Expr, name: str) -> ConstantSymbol | None:
    type = non_null(subject.type)
    found = type.symbol.members(name) if isinstance(type, Named) and type.is_enum else []
    return found[0] if found and isinstance(found[0], ConstantSymbol) else None


def _pattern_constant(cx: Context, node: tree.Expr, subject: Expr) -> Expr:
    if isinstance(node, tree.Name):
        member = _enum_member(subject, node.name)
        if member:
            return constants.value_of(member)
        if node.name in cx.locals:
            help = f"use a guard: `var x when x == {node.name}`"
            return cx.error(node.span, 2086, "a local, even a constant one, cannot be a pattern", help)
    value = cx.value(node, INVALID.type if subject.type.is_invalid else non_null(subject.type))
    if isinstance(value, Constant) or value.type.is_invalid:
        return value
    return cx.error(node.span, 2086, "a pattern needs a constant here", "use a guard: `var x when x == ...`")


def _compare(cx: Context, subject: Expr, limits: Sequence[tuple[str, tree.Expr]], span: Span) -> Expr:
    if subject.type.is_invalid:
        return TRUE
    values = [_pattern_constant(cx, node, subject) for _, node in limits]
    if any(value.type.is_invalid for value in values):
        return INVALID
    type = non_null(subject.type)
    if values[0].type is NULL and limits[0][0] == "==":
        if not (isinstance(subject.type, Nullable | TypeParameter) or type.is_pointer):
            return cx.error(span, 2075, f"`{type}` is never null")
        return operators.negation(typed.TypeTest(subject, None), span)
    is_open = type is not cx.program.string and not traits.is_number(type) and (type.is_reference or type.is_generic)
    test, narrowed = _narrow(cx, subject, values[0].type if is_open else None, span)
    tests = [test]
    for (symbol, node), value in zip(limits, values, strict=True):
        if symbol != "==" and not (traits.is_number(narrowed.type) or narrowed.type.is_enum):
            return cx.error(span, 2076, f"only numbers and enums have an order, and this is `{narrowed.type}`")
        tests.append(typed.Operator(BOOL, symbol, [narrowed, cx.convert(value, narrowed.type, node.span)], span))
    return _all(tests)


@checks(tree.NotPattern)
def _not(cx: Context, node: tree.NotPattern, subject: Expr) -> Expr:
    return operators.negation(cx.pattern(node.pattern, subject), node.span)


@checks(tree.AndPattern, tree.OrPattern)
def _combined(cx: Context, node: tree.AndPattern | tree.OrPattern, subject: Expr) -> Expr:
    return typed.Logical(isinstance(node, tree.AndPattern), [cx.pattern(each, subject) for each in node.patterns])


def _narrow_to_written(
    cx: Context, subject: Expr, node: tree.PropertyPattern | tree.PositionalPattern
) -> tuple[Expr, Expr]:
    return _narrow(cx, subject, cx.scope.type(node.type) if node.type else None, (node.type or node).span)


@checks(tree.PropertyPattern)
def _properties(cx: Context, node: tree.PropertyPattern, subject: Expr) -> Expr:
    test, narrowed = _narrow_to_written(cx, subject, node)
    tests = [test]
    for field in node.fields:
        member = names.member_of(cx, narrowed, field.name, field.name_span, names.VALUE)
        tests.append(match(cx, field.pattern, names.read(cx, member, field.name_span)))
    return _all(tests)


@checks(tree.PositionalPattern)
def _positional(cx: Context, node: tree.PositionalPattern, subject: Expr) -> Expr:
    test, narrowed = _narrow_to_written(cx, subject, node)
    effects, parts = _deconstruct(cx, narrowed, len(node.elements), node.span)
    matches = [match(cx, *pair) for pair in zip(node.elements, parts, strict=True)]
    return _all([test, typed.Sequence(effects, _all(matches))])


def _deconstruct(cx: Context, value: Expr, count: int, span: Span) -> tuple[list[Expr], list[Expr]]:
    """What takes `value` apart, and its `count` parts afterwards."""
    type = value.type
    for member, holder in find_members(cx.program, type, "Deconstruct"):
        if isinstance(member, FunctionSymbol) and not member.is_static and not member.scope.own_parameters:
            outputs = Instance(member, holder.parts).parameters
            if len(outputs) == count and all(isinstance(output, Borrow) and output.is_mutable for output in outputs):
                return _call_deconstruct(cx, value, outputs, span)
    if isinstance(type, Named) and (type.is_value or type.symbol.is_record):
        fields = type.symbol.fields
        if len(fields) == count:
            for field in fields:
                access.require(cx.scope, field, span)
            return [], [names.read(cx, typed.Field(value, field, type, span), span) for field in fields]
        cx.error(span, 2087, f"`{type}` has {len(fields)} fields, but this pattern has {count}")
    elif not type.is_invalid:
        cx.error(span, 2087, f"`{type}` is no value or record, and has no `Deconstruct` with {count} outputs")
    return [], [INVALID] * count


def _call_deconstruct(cx: Context, value: Expr, outputs: Sequence[Type], span: Span) -> tuple[list[Expr], list[Expr]]:
    effects: list[Expr] = []
    parts: list[Expr] = []
    for output in outputs:
        local = Local("", output.parts[0], span, cx.body)
        local.is_assigned = local.is_addressed = True
        effects.append(typed.Bind(local, typed.Default(local.type)))
        parts.append(typed.Variable(local))
    borrows = [typed.AddressOf(*pair) for pair in zip(outputs, parts, strict=True)]
    return [*effects, calls.call_member(cx, value, "Deconstruct", borrows, span)], parts


# Switch


def _arm_test(cx: Context, arm: tree.Arm | tree.ExprArm, subject: Expr) -> tuple[Expr, list[int] | None]:
    test = cx.pattern(arm.pattern, subject)
    if arm.guard:
        return _all([test, cx.condition(arm.guard)]), None
    storage = folding.storage(subject.type)
    return test, _cases(test, subject) if storage and not storage.is_float and storage.bits <= 64 else None


def _cases(test: Expr, subject: Expr) -> list[int] | None:
    """The few integers that pass a test of `subject`, if it comes to that."""
    if isinstance(test, typed.Logical) and not test.is_and:
        alternatives = [_cases(operand, subject) for operand in test.operands]
        return None if None in alternatives else [case for cases in alternatives for case in cases or ()]
    limits = {}
    parts = test.operands if isinstance(test, typed.Logical) else [test]
    for part in parts:
        if not isinstance(part, typed.Operator) or part.operands[0] is not subject:
            return None
        limit = part.operands[-1]
        if not isinstance(limit, Constant) or not isinstance(limit.value, int) or part.symbol in limits:
            return None
        limits[part.symbol] = int(limit.value)
    if list(limits) == ["=="]:
        return [limits["=="]]
    if list(limits) in ([">=", "<"], [">=", "<="]):
        low, end = limits[">="], limits["<"] if "<" in limits else limits["<="] + 1
        return list(range(low, end)) if end - low <= _WIDEST_RANGE_OF_CASES else None
    return None


@checks(tree.Switch)
def _switch(cx: Context, node: tree.Switch) -> typed.Stmt:
    bind, subject = cx.bind(cx.typed_value(node.subject), node.span)
    switch = typed.Switch(node.span, bind)
    cx.flow.targets.append(switch)
    for arm in node.arms:
        cx.open_block()
        test, cases = _arm_test(cx, arm, subject)
        body = cx.statement(arm.body)
        switch.arms.append(typed.Arm(cx.close_block(), test, cases, body))
        switch.has_default |= isinstance(arm.pattern, tree.AnyPattern) and arm.guard is None
    cx.flow.targets.pop()
    return switch


@checks(tree.SwitchExpr)
def _switch_expression(cx: Context, node: tree.SwitchExpr, expected: Type | None) -> Expr:
    bind, subject = cx.bind(cx.typed_value(node.subject), node.span)
    expected = casts.arm_expectation(expected)
    arms, values = [], []
    for arm in node.arms:
        cx.open_block()
        test, cases = _arm_test(cx, arm, subject)
        values.append(cx.value(arm.value, expected))
        arms.append(typed.Arm(cx.close_block(), test, cases, values[-1]))
    _require_every_case(cx, node, subject.type, arms)
    type = _result_type(cx, node, values, expected)
    for typed_arm, value, arm in zip(arms, values, node.arms, strict=True):
        typed_arm.body = cx.convert(value, type, arm.value.span)
    return INVALID if type.is_invalid else typed.SwitchExpr(type, bind, arms, node.span)


def _result_type(cx: Context, node: tree.SwitchExpr, values: list[Expr], expected: Type | None) -> Type:
    if any(value.type.is_invalid for value in values):
        return INVALID.type
    if expected and all(cx.converts(value, expected) for value in values):
        return expected
    widest = next((value for value in values if not isinstance(value, Constant)), values[0])
    widest = typed.Default(widest.type)
    for value, arm in zip(values, node.arms, strict=True):
        if not cx.converts(value, widest.type):
            shared = conversions.common_type(cx.program, widest, value)
            if shared is None:
                return expected or operators.no_common_type(cx, widest.type, value.type, arm.value.span).type
            widest = typed.Default(shared)
    if widest.type is NULL:
        return cx.error(node.span, 2081, "every arm is `null`, so nothing tells their type").type
    return widest.type


def _require_every_case(cx: Context, node: tree.SwitchExpr, type: Type, arms: list[typed.Arm]) -> None:
    is_plain = all(isinstance(arm.pattern, tree.ConstantPattern | tree.NamePattern) for arm in node.arms)
    if not is_plain or any(arm.cases is None for arm in arms):
        return
    if type is BOOL:
        every = {"false": 0, "true": 1}
    elif isinstance(type, Named) and type.is_enum and not type.symbol.is_bitflag and not type.symbol.payload:
        every = {member.name: constants.number_of(member) for member in constants.enum_members(type.symbol)}
    else:
        return
    covered = {case for arm in arms for case in arm.cases or ()}
    missing = ", ".join(f"`{name}`" for name, number in every.items() if number not in covered)
    if missing:
        cx.error(node.subject.span, 2147, f"this switch has no arm for {missing}", "add one, or `_ => ...`")
