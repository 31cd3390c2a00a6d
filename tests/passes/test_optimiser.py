"""Each gain that the optimiser promises, and beside it the case in which it must hold back."""

import textwrap

import pytest

from larva.ir import ops
from larva.ir.printer import print_function
from passes.optimising import optimise, parse

PRELUDE = """
class $Box layout(16)
class $Holder layout(16, 8, [8]) fields(8 = "held")
class $Array layout(16) element layout(4, 4)
global @sink layout(8, 8, [0])
declare @use c(i32)
"""


def optimised(text, **settings):
    """Functions whose names start with `larva_` are the roots."""
    return optimise(parse(PRELUDE + textwrap.dedent(text)), **settings)


def body(module, name="larva_f"):
    return [line.strip() for line in print_function(module.functions[name]).splitlines()[1:-1]]


def count(module, op, name=None):
    functions = [module.functions[name]] if name else module.functions.values()
    return sum(instr.op is op for function in functions for instr in function.instrs())


def test_constants_fold_through_branches_and_phis():
    module = optimised("""
        function @larva_f(%x: i32) -> i32 {
        start:
            %six: i32 = mul 2, 3
            %small: bool = slt %six, 7
            branch %small, yes, no
        yes:
            jump done
        no:
            call @use(%x)
            jump done
        done:
            %y: i32 = phi yes: %six, no: %x
            %a: i32 = add %y, %x
            %b: i32 = sub %a, 6
            return %b
        }""")
    assert body(module) == ["b0:", "return %p0"]


def test_stored_value_is_reused_until_something_may_overwrite_it():
    module = optimised("""
        function @larva_f(%p: ptr, %q: ptr, %x: i32) -> i32, i32 {
            store %p, %x, alias "a"
            store %q, 1:i32, alias "b"
            %same: i32 = load %p, alias "a"
            store %q, 2:i32, alias ""
            %other: i32 = load %p, alias "a"
            return %same, %other
        }""")
    assert body(module)[-2:] == ['%0: i32 = load %p0, alias "a"', "return %p2, %0"]


def test_volatile_loads_are_not_shared():
    module = optimised("""
        function @larva_f(%p: ptr) -> i8, i8 {
            %a: i8 = load %p, alias "volatile"
            %b: i8 = load %p, alias "volatile"
            return %a, %b
        }""")
    assert count(module, ops.LOAD) == 2


def test_constant_globals_are_read_while_compiling():
    module = optimised(r"""
        global @a layout(24) constant class $Array data "\0\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\0\0\0\0\xff\xff\xff\xff"
        global @table layout(8) constant addresses(0 = @seven)
        function @seven() -> i32 {
            return 7
        }
        function @larva_f() -> i32, i32, i32 {
            %length: i32 = length @a
            check_index 1, %length
            %place: ptr = index @a, 1, scale 4, offset 16
            %item: i32 = load %place
            %function: ptr = load @table
            %called: i32 = call_indirect %function() as () -> i32
            return %length, %item, %called
        }""")
    assert body(module) == ["b0:", "return 2, -1, 7"]


@pytest.mark.parametrize(
    ("first", "test", "step", "checks"),
    [
        ("0", "slt %i, %n", "1", 0),
        ("-1", "slt %i, %n", "1", 1),
        ("0", "sle %i, %n", "1", 1),
        ("0", "slt %i, %n", "2", 1),  # may wrap
        ("%last", "sle 0, %i", "-1", 0),
        ("%n", "sle 0, %i", "-1", 1),
        ("%last", "sle -1, %i", "-1", 1),
    ],
)
def test_index_checks_of_counted_loops(first, test, step, checks):
    module = optimised(f"""
        function @larva_f(%array: ref) {{
        start:
            %n: i32 = length %array
            %last: i32 = sub %n, 1
            jump test
        test:
            %i: i32 = phi start: {first}, body: %next
            %goes_on: bool = {test}
            branch %goes_on, body, done
        body:
            %again: i32 = length %array
            check_index %i, %again
            call @use(%i)
            check_index %i, %again
            %next: i32 = add %i, {step}
            jump test
        done:
            return
        }}""")
    assert count(module, ops.CHECK_INDEX) == checks


def test_null_check_goes_only_where_a_test_dominates_it():
    module = optimised("""
        function @larva_f(%x: ref) {
        start:
            %is_null: bool = eq %x, null
            branch %is_null, done, present
        present:
            check_null %x at "f":1:1
            call @use(1)
            jump done
        done:
            check_null %x at "f":2:1
            check_null %x at "f":3:1
            return
        }""")
    assert [line for line in body(module) if "check" in line] == ['check_null %p0 at "f":2:1']


def test_copied_slots_become_values():
    module = optimised("""
        function @larva_f(%x: i32, %r: ref, %out: ptr) -> i32 {
            %a = slot layout(16, 8, [8])
            %b = slot layout(16, 8, [8])
            store %a, %x
            store %a, 5:i32, offset 4
            store %a, %r, offset 8
            copy %b, %a, 1, layout(16, 8, [8])
            copy %out, %b, 1, layout(16, 8, [8])
            %y: i32 = load %b
            return %y
        }""")
    assert body(module) == [
        "b0:",
        "store %p2, %p0",
        "store %p2, 5:i32, offset 4",
        "store %p2, %p1, offset 8",
        "return %p0",
    ]


def test_a_debuggers_variable_keeps_its_slot():
    text = """
        function @larva_f(%x: i32) {
            %a = slot layout(4, 4)
            variable "a" in %a type "i32" signed until 9 at "f":1:1
            store %a, %x
            return
        }"""
    assert count(optimised(text, debug=True), ops.STORE) == 1


CLOSURES = """
    interface $Function
    class $Adder layout(16, 8, [8]) interfaces($Function) methods(call = @add)
    class $Doubler layout(8) interfaces($Function) methods(call = @double)
    global @doubler layout(8) constant class $Doubler
    function @add(%this: ref, %x: i32) {
        %box: ref = load %this, offset 8, alias "box"
        check_null %box
        %sum: i32 = load %box, offset 8, alias "value"
        %more: i32 = add %sum, %x
        store %box, %more, offset 8, alias "value"
        return
    }
    function @double(%this: ref, %x: i32) {
        %twice: i32 = add %x, %x
        call @use(%twice)
        return
    }
    function @larva_f(%n: i32) -> i32 {
        %box: ref = new $Box
        %adder: ref = new $Adder
        store %adder, %box, offset 8, alias "box"
        call @repeat(%adder, %n)
        call @repeat(@doubler, %n)
        %sum: i32 = load %box, offset 8, alias "value"
        return %sum
    }
"""


def test_closure_and_its_box_become_values():
    module = optimised(f"""{CLOSURES}
    function @repeat(%action: ref, %n: i32) {{
    start:
        jump test
    test:
        %i: i32 = phi start: 0, body: %next
        %goes_on: bool = slt %i, %n
        branch %goes_on, body, done
    body:
        check_null %action
        call_method $Function call(%action, %i) as (ref, i32)
        %next: i32 = add %i, 1
        jump test
    done:
        return
    }}""")
    assert [count(module, op) for op in (ops.NEW, ops.PLACE, ops.CALL_METHOD, ops.IS_INSTANCE, ops.STORE)] == [0] * 5


def test_recursive_function_is_specialised_for_each_closure():
    module = optimised(f"""{CLOSURES}
    function @repeat(%action: ref, %n: i32) {{
    start:
        %is_done: bool = eq %n, 0
        branch %is_done, done, body
    body:
        %half: i32 = ushr %n, 1
        call @repeat(%action, %half)
        call_method $Function call(%action, %n) as (ref, i32)
        jump done
    done:
        return
    }}""")
    assert sorted(module.functions) == ["larva_f", "repeat.$for.Adder", "repeat.$for.Doubler", "use"]
    assert [count(module, op) for op in (ops.PLACE, ops.CALL_METHOD, ops.IS_INSTANCE)] == [1, 0, 0]


@pytest.mark.parametrize(
    ("made", "use", "on_heap", "on_stack"),
    [
        ("new $Box", "", 0, 0),
        ("new $Box", "call @read(%object)", 0, 1),
        ("new $Box", "call @keep(%object)", 1, 0),
        ("new $Box", "store @sink, %object", 1, 0),
        ("new $Box", "%inside: ptr = offset %object, offset 8\nstore @sink, %inside", 1, 0),
        ("new $Mortal", "", 1, 0),
        ("new 4, $Array", "call @read(%object)", 0, 1),
        ("new 4000, $Array", "call @read(%object)", 1, 0),
        ("new %x, $Array", "", 1, 0),
    ],
)
def test_where_an_object_lives(made, use, on_heap, on_stack):
    module = optimised(f"""
        class $Mortal layout(16) destructor @read
        function @read(%object: ref) noinline {{
            %x: i32 = load %object, offset 12
            call @use(%x)
            return
        }}
        function @keep(%object: ref) noinline {{
            store @sink, %object
            return
        }}
        function @larva_f(%x: i32) {{
            %object: ref = {made}
            store %object, %x, offset 12
            {use}
            return
        }}""")
    assert (count(module, ops.NEW), count(module, ops.PLACE)) == (on_heap, on_stack)


def test_object_seen_by_the_next_turn_of_a_loop_stays_on_the_heap():
    module = optimised("""
        function @larva_f(%first: ref) {
        start:
            jump loop
        loop:
            %previous: ref = phi start: %first, loop: %object
            %object: ref = new $Box
            %x: i32 = load %previous, offset 8
            %y: i32 = add %x, 1
            store %object, %y, offset 8
            call @use(%y)
            jump loop
        }""")
    assert count(module, ops.NEW) == 1


@pytest.mark.parametrize(
    ("before", "after", "checks"),
    [
        ("", "", 0),
        ("store @sink, %this", "", 1),
        ("", 'store %holder, null:ref, offset 8, alias "held"', 1),
        ("", "%empty: ref = new $Holder\nstore @sink, %empty", 1),
    ],
)
def test_field_that_is_never_null(before, after, checks):
    module = optimised(f"""
        function @construct(%this: ref, %held: ref) noinline {{
            {before}
            store %this, %held, offset 8, alias "held"
            return
        }}
        function @held(%holder: ref) -> ref noinline {{
            %held: ref = load %holder, offset 8, alias "held"
            return %held
        }}
        function @read(%box: ref) noinline {{
            check_null %box
            return
        }}
        function @larva_f() -> ref {{
            %box: ref = new $Box
            %holder: ref = new $Holder
            call @construct(%holder, %box)
            {after}
            %held: ref = call @held(%holder)
            call @read(%held)
            return %holder
        }}""")
    assert count(module, ops.CHECK_NULL) == checks


def test_inlined_throw_reaches_the_callers_handler():
    module = optimised("""
        function @fail(%error: ref) inline {
            throw %error
        }
        function @larva_f(%error: ref) -> ref {
            %call: void = call @fail(%error)
            %thrown: ref = catch %call
            return %thrown
        }""")
    assert body(module) == ["b0:", "return %p0"]


@pytest.mark.parametrize(("alias", "kept"), [("a", 2), ("b", 4)])
def test_identical_functions_merge_along_with_their_callers(alias, kept):
    twins = "".join(
        f"""
        function @read{number}(%p: ptr) -> i32 noinline {{
            %x: i32 = load %p, alias "{name}"
            return %x
        }}
        function @show{number}(%p: ptr) noinline {{
            %x: i32 = call @read{number}(%p)
            call @use(%x)
            return
        }}"""
        for number, name in enumerate(("a", alias))
    )
    module = optimised(twins + "\nfunction @larva_f(%p: ptr) {\ncall @show0(%p)\ncall @show1(%p)\nreturn\n}")
    assert len(module.functions.keys() - {"larva_f", "use"}) == kept


def test_deep_call_chain_needs_no_deep_recursion():
    chain = "".join(
        f"function @f{n}() noinline {{\ncall @use({n})\ncall @f{n + 1}()\nreturn\n}}\n" for n in range(1200)
    )
    module = optimised("function @larva_f() {\ncall @f0()\nreturn\n}\n" + chain + "function @f1200() {\nreturn\n}")
    assert "f1199" in module.functions


def test_state_machine_becomes_a_plain_loop():
    module = optimised("""
        function @larva_f(%n: i32) {
        start:
            %iterator: ref = new $Box
            jump head
        head:
            %state: i32 = load %iterator, offset 8
            switch %state, done, 0: test, 1: resume
        resume:
            %old: i32 = load %iterator, offset 12
            %next: i32 = add %old, 1
            store %iterator, %next, offset 12
            jump test
        test:
            %i: i32 = load %iterator, offset 12
            %goes_on: bool = slt %i, %n
            branch %goes_on, yield, done
        yield:
            store %iterator, 1:i32, offset 8
            call @use(%i)
            jump head
        done:
            return
        }""")
    assert [count(module, op) for op in (ops.SWITCH, ops.LOAD, ops.PHI, ops.BRANCH)] == [0, 0, 1, 1]


@pytest.mark.parametrize(("change", "allocations"), [("", 0), ("store %previous, 0:i32, offset 8", 2)])
def test_unchanging_objects_carried_round_a_loop_become_values(change, allocations):
    module = optimised(f"""
        function @larva_f() {{
        start:
            %first: ref = new $Box
            jump loop
        loop:
            %previous: ref = phi start: %first, loop: %object
            %x: i32 = load %previous, offset 8
            %y: i32 = add %x, 1
            %object: ref = new $Box
            store %object, %y, offset 8
            {change}
            call @use(%y)
            jump loop
        }}""")
    assert count(module, ops.NEW) == allocations
