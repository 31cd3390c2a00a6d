"""The typed body of a function, including those that the language writes for the user."""

from __future__ import annotations

# Each of these registers the checkers of some kinds of node.
from larva.antril.check import (  # noqa: F401, I001
    assignment,
    calls,
    casts,
    chains,
    constants,
    literals,
    loops,
    operators,
    patterns,
    places,
    statements,
    text,
    typed,
)
from larva.antril.check.context import Context
from larva.antril.check.hierarchy import Instance
from larva.antril.check.symbols import FieldSymbol, FunctionSymbol, TypeSymbol
from larva.antril.check.typed import Body, Evaluate, Local, Stmt, Variable
from larva.antril.check.types import ERROR, I32, FixedArray, Named, Type
from larva.antril.syntax import tree


def body_of(function: FunctionSymbol) -> Body | None:
    """None for a function that is abstract or external, or that lowering writes itself."""
    if function.body or function.is_abstract or function.is_external or function.kind == "record_member":
        return function.body
    body = function.body = Body(function.result, function.span)
    cx = Context(function.scope, body, function)
    cx.open_block()
    if function.outer and not function.is_static:
        type = function.owner_type(function.type_parameters)
        cx.this = body.this = Local("this", type, function.span, body)
    _declare_parameters(cx, function)
    written = function.syntax.body
    prologue = _implied_statements(cx, function)
    if isinstance(written, tree.Block) and _yields(written):
        body.element = _element_type(cx, function)
    if written:
        prologue.append(statements.function_body(cx, written, function.span, f"`{function.name}`"))
    body.block = typed.Block(written.span if written else function.span, prologue, cx.close_block())
    return body


def _declare_parameters(cx: Context, function: FunctionSymbol) -> None:
    written = [(parameter.name, parameter.name_span) for parameter in function.syntax.parameters]
    if function.extension and function.takes_receiver:
        written.insert(0, (function.extension.name or "this", function.extension.name_span))
    elif function.kind == "setter":
        written = [("value", function.span)]
    for (name, span), type in zip(written, function.parameters, strict=True):
        cx.declare_parameter(name, type, span)


def _yields(block: tree.Block) -> bool:
    if "yield" not in block.span.text:
        return False
    work: list[tree.Stmt | None] = [block]
    while work:
        node = work.pop()
        if isinstance(node, tree.Yield):
            return True
        if isinstance(node, tree.Block):
            work += node.statements
        elif isinstance(node, tree.If):
            work += [node.otherwise, *(body for _, body in node.branches)]
        elif isinstance(node, tree.Switch):
            work += [arm.body for arm in node.arms]
        elif isinstance(node, tree.Try):
            work += [node.body, node.cleanup, *(catch.body for catch in node.catches)]
        elif isinstance(node, tree.While | tree.DoWhile | tree.For | tree.CountLoop | tree.ForEach | tree.ModeBlock):
            work.append(node.body)
    return False


def _element_type(cx: Context, function: FunctionSymbol) -> Type:
    for local in cx.body.parameters:
        if local.borrow:
            message = f"an iterator cannot take the borrow `{local.name}`: it could outlive the variable"
            cx.error(local.span, 2140, message, "pass a copy, or a class instance")
    result = function.result
    if isinstance(result, Named) and result.symbol is cx.program.system_symbol("Iterator", 1):
        return result.parts[0]
    if not result.is_invalid:
        cx.error(function.span, 2110, f"`{function.name}` contains `yield`, so it must return `Iterator<T>`")
    return ERROR


def _implied_statements(cx: Context, function: FunctionSymbol) -> list[Stmt]:
    owner = function.outer
    if owner is None:
        return []
    if function.kind == "constructor":
        return _constructor_prologue(cx, function, owner)
    if function.kind == "field_initializer":
        return [_initialize(cx, field) for field in owner.fields if field.initializer]
    if function.kind == "static_initializer":
        return _static_initialization(cx, owner)
    field = function.property.field if function.property and not function.has_body else None
    if field is None:
        return []
    if function.kind == "getter":
        return [typed.Return(function.span, _own_field(cx, field))]
    return [_store(cx, field, Variable(cx.body.parameters[0]))]


def _own_field(cx: Context, field: FieldSymbol) -> typed.Field:
    assert field.outer
    this = Variable(cx.this) if cx.this and not field.is_static else None
    return typed.Field(this, field, cx.scope.enclosing_type(field.outer), field.span)


def _store(cx: Context, field: FieldSymbol, value: typed.Expr) -> Stmt:
    if cx.this and cx.this.type.is_value and not field.is_static:
        cx.this.is_assigned = True
    return Evaluate(field.span, typed.Assign(_own_field(cx, field), value))


def _initialize(cx: Context, field: FieldSymbol) -> Stmt:
    assert field.initializer
    cx.open_block()
    value = cx.expect(field.initializer, field.type)
    hoisted = cx.close_block()
    if field.is_static and isinstance(value, typed.Constant):
        field.preset = value
        return typed.Block(field.span, [])
    assert field.outer
    if field.is_static and field.outer.type_parameters:
        if isinstance(value, typed.Default):
            return typed.Block(field.span, [])
        if not constants.is_constant(value):
            cx.error(field.initializer.span, 1022, "a static field of a generic type can only start as a constant")
    return typed.Block(field.span, [_store(cx, field, value)], hoisted)


def _static_initialization(cx: Context, owner: TypeSymbol) -> list[Stmt]:
    steps = [_initialize(cx, field) for field in owner.all_fields if field.is_static and field.initializer]
    steps = [step for step in steps if not isinstance(step, typed.Block) or step.statements]
    for constructor in owner.functions("static new"):
        steps.append(
            Evaluate(
                constructor.span, typed.Call(Instance(constructor, owner.type_parameters), None, [], constructor.span)
            )
        )
    return steps


def has_tail(symbol: TypeSymbol) -> bool:
    """Whether instances end in a `fixed T[]`, so that their constructors allocate them."""
    fields = symbol.fields
    return bool(fields) and "fixed" in fields[-1].decl.modifiers and is_tail(fields[-1].type)


def is_tail(type: Type) -> bool:
    return isinstance(type, FixedArray) and type.count == 0


def _constructor_prologue(cx: Context, function: FunctionSymbol, owner: TypeSymbol) -> list[Stmt]:
    assert cx.this
    written, span = function.syntax.initializer, function.span
    kind = written and written.kind
    this, type = Variable(cx.this), cx.scope.enclosing_type(owner)
    steps = _allocation(cx, function, cx.this) if has_tail(owner) or kind == "fixed" else []

    def run(callee: Instance, arguments: list[typed.Expr]) -> None:
        call = typed.Call(callee, this, arguments, span)
        places.note_receiver(cx, call)
        steps.append(Evaluate(span, call))

    if kind != "sibling" and owner.field_initializer:
        run(Instance(owner.field_initializer, type.parts), [])
    parent = type if kind == "sibling" else type.base
    arguments = written.arguments if written and kind != "fixed" else []
    if parent and (parent is not cx.program.any or arguments):
        choice = calls.choose_constructor(cx, parent, arguments, written.span if written else span)
        if choice and _leads_to(choice.instance.function, function):
            cx.error(span, 2130, "this constructor runs itself without end")
        elif choice:
            function.runs_first = choice.instance.function
            run(choice.instance, choice.arguments)
    elif written and kind == "base" and parent is None:
        cx.error(written.span, 2130, f"`{type}` has no base class")
    if not function.has_body and kind != "sibling":
        steps += _stored_parameters(cx, owner, arguments)
    return steps


def _leads_to(constructor: FunctionSymbol | None, other: FunctionSymbol) -> bool:
    while constructor and constructor is not other:
        constructor = constructor.runs_first
    return constructor is other


def _allocation(cx: Context, function: FunctionSymbol, this: Local) -> list[Stmt]:
    written = function.syntax.initializer
    assert function.outer
    if not has_tail(function.outer):
        cx.error(function.span, 1018, "`: fixed(n)` needs a class that ends with a `fixed T[]` field")
        return []
    if written is None or written.kind != "fixed":
        cx.error(function.span, 1018, "each constructor of a class with a `fixed T[]` field needs `: fixed(n)`")
        return []
    cx.this = None
    count = cx.expect(written.arguments[0], I32)
    cx.this = this
    return [typed.Declare(this, typed.Allocate(this.type, count, written.span))]


def _stored_parameters(cx: Context, owner: TypeSymbol, passed_on: list[tree.Expr]) -> list[Stmt]:
    """What a constructor with `;` for a body does."""
    steps = []
    for parameter in cx.body.parameters:
        fields = [field for field in owner.fields if field.name == parameter.name]
        fields = fields or [field for field in owner.fields if field.name.casefold() == parameter.name.casefold()]
        if len(fields) == 1:
            steps.append(_store(cx, fields[0], cx.convert(Variable(parameter), fields[0].type, parameter.span)))
        elif not _is_mentioned(cx, parameter, passed_on):
            problem = "matches several fields" if fields else "matches no field"
            help = "name it after a field, pass it to `: base(...)`, or write the constructor's body"
            cx.error(parameter.span, 2131, f"the parameter `{parameter.name}` {problem} of `{owner.name}`", help)
    return steps


def _is_mentioned(cx: Context, parameter: Local, passed_on: list[tree.Expr]) -> bool:
    assert cx.function
    written = cx.function.syntax.initializer
    if written and written.kind == "fixed":
        passed_on = written.arguments
    return any(isinstance(argument, tree.Name) and argument.name == parameter.name for argument in passed_on)
