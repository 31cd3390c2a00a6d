"""The passes that every program needs."""

import pytest

from larva import passes
from larva.ir import I32, REF, ops
from larva.ir.image import Image
from larva.passes import checks, heap
from passes.optimising import expand, optimise, parse

ANIMALS = """
interface $Animal
class $Cat layout(8) interfaces($Animal) methods(speak = @purr, sleep = @nap)
class $Dog layout(8) interfaces($Animal) methods(speak = @bark)
global @cat layout(8) class $Cat
function @purr(%this: ref) -> i32 {
    return 1
}
function @nap(%this: ref) -> i32 {
    return 2
}
function @bark(%this: ref) -> i32 {
    throw %this
}
function @speak(%animal: ref) -> i32 {
    %sound: i32 = call_method $Animal speak(%animal) as (ref) -> i32
    return %sound
}
function @ask_cat() -> i32 {
    %sound: i32 = call @purr(@cat)
    return %sound
}
function @larva_f() {
    call @speak(@cat)
    call @ask_cat()
    return
}
"""
A_DOG = "global @larva_dog layout(8) class $Dog"


def ops_in(function):
    return [instr.op for instr in function.instrs()]


def test_only_called_methods_of_instantiated_classes_are_kept():
    module = optimise(parse(ANIMALS), optimization=0)
    assert list(module.functions) == ["purr", "speak", "ask_cat", "larva_f"]
    assert ops_in(module.functions["speak"]) == [ops.CALL, ops.RETURN]


def test_nothing_is_assumed_about_a_part_of_a_program():
    module, image = parse(ANIMALS), Image("part")
    image.keys = {each: each.name for each in (module.functions["speak"], *module.classes.values())}
    module = optimise(module, optimization=3, image=image)
    assert {"nap", "bark"} <= module.functions.keys()
    assert ops.CALL_METHOD in ops_in(module.functions["speak"])


def test_few_small_targets_are_tested_for_and_inlined():
    module = optimise(parse(ANIMALS + A_DOG + "\nglobal @larva_roots layout(16) addresses(0 = @speak, 8 = @cat)"))
    instrs = list(module.functions["speak"].instrs())
    assert [instr.op for instr in instrs[:2]] == [ops.IS_INSTANCE, ops.BRANCH]
    assert [instr.data.name for instr in instrs if instr.op.is_call] == ["bark"]  # which is cold


def test_targets_of_one_call_agree_on_the_exception_result():
    functions = expand(parse(ANIMALS + A_DOG), optimization=0).functions
    results = {name: functions[name].signature.results for name in ("purr", "bark", "speak", "ask_cat", "larva_f")}
    assert results == {"purr": (I32, REF), "bark": (I32, REF), "speak": (I32, REF), "ask_cat": (I32,), "larva_f": ()}
    assert ops.BRANCH not in ops_in(functions["ask_cat"])


def test_selectors_that_never_meet_share_a_place():
    text = "".join(
        f"""
        interface $I{n}
        class $A{n} layout(8) interfaces($I{n}) methods(m{n} = @first)
        class $B{n} layout(8) interfaces($I{n}) methods(m{n} = @second)
        global @larva_a{n} layout(8) class $A{n}
        global @larva_b{n} layout(8) class $B{n}
        function @larva_call{n}(%x: ref) {{
            call_method $I{n} m{n}(%x) as (ref)
            return
        }}"""
        for n in range(20)
    )
    text += "\nfunction @first(%this: ref) {\nreturn\n}\nfunction @second(%this: ref) {\nreturn\n}"
    module = expand(parse(text), optimization=0)
    sizes = [variable.layout.size for name, variable in module.globals.items() if name.endswith("$class")]
    assert sizes == [heap.DESCRIPTOR_SIZE + 8] * 40
    assert ops_in(module.functions["larva_call7"]) == [ops.LOAD, ops.LOAD, ops.CALL_INDIRECT, ops.RETURN]


def test_checks_at_one_position_share_its_text():
    module = parse("""
        function @larva_f(%x: ref, %i: i32) {
            check_null %x at "a/b.ant":1:2
            check_index %i, 3 at "a/b.ant":1:2
            return
        }""")
    assert [variable.data for variable in expand(module, optimization=0).globals.values()] == [b"b.ant(1,2)\0"]


def test_entry_information():
    module = parse("""
        entry @main(signed, float, bool) -> unsigned exact_arguments
        function @main(%a: i16, %b: f64, %c: bool) -> i8 {
            return 0
        }""")
    *_, returned = expand(module).functions["larva_entry_info"].instrs()
    assert returned.args[0].data == 0x03_1C_09_00_02_02_03


IMPORT = """
declare @abs c(i32) -> i32 library "c"
function @f(%x: i32) c(i32) -> i32 exported {
    %y: i32 = call @abs(%x)
    return %y
}
"""


@pytest.mark.parametrize(("defined", "linked"), [((), "larva_bind_import"), (("abs",), "abs")])
def test_import_is_bound_late_unless_an_input_defines_it(defined, linked):
    module = expand(parse(IMPORT), defined_symbols=frozenset(defined))
    assert {"abs", "larva_bind_import"} & module.functions.keys() == {linked}


def test_internal_error_names_the_pass_and_function(monkeypatch):
    monkeypatch.setattr(checks, "_guard_for", None)
    with pytest.raises(passes.InternalError, match="in the pass `checks`, in function `larva_f`"):
        expand(parse("function @larva_f(%x: ref) {\ncheck_null %x\nreturn\n}"))


def test_address_of_an_import_is_bound_late_too():
    module = parse("""
        declare @abs c(i32) -> i32 library "c"
        declare @toupper c(i32) -> i32 library "c"
        function @f(%x: i32) c(i32) -> i32 exported {
        start:
            %is_negative: bool = slt %x, 0
            branch %is_negative, done, letter
        letter:
            %upper: i32 = call_indirect @toupper(%x) as c(i32) -> i32
            return %upper
        done:
            %chosen: ptr = phi start: @abs
            %y: i32 = call_indirect %chosen(%x) as c(i32) -> i32
            return %y
        }""")
    names = expand(module, optimization=0).functions.keys()
    assert {"$find.abs", "$find.toupper"} <= names
    assert not {"abs", "toupper"} & names


def test_exceptions_stop_at_a_destructor_and_at_their_last_handler():
    module = parse("""
        on_uncaught @fail
        class $Mortal layout(8) destructor @fail
        function @fail(%object: ref) {
            throw %object
        }
        function @larva_f() {
            %object: ref = new $Mortal
            return
        }""")
    wrapper = expand(module, optimization=0).functions["Mortal.$destroy"]
    assert wrapper.signature.results == ()
    assert [instr.data.name for instr in wrapper.instrs() if instr.op is ops.CALL] == ["fail", "fail", "larva_panic"]
