"""Builds an llvmlite module that passes structs to and from C: `python structs.py OUTPUT [TARGET]`."""

import sys

from llvmlite import ir

import larva
from larva.interop.llvm_calls import CDeclarations

SIGNATURES = """
typedef struct { long long quotient, remainder; } Division;
Division lldiv(long long, long long);
int printf(const char *, ...);
Division swap(Division);
int main(void);
"""

target = sys.argv[2] if sys.argv[2:] else None
module = ir.Module()
c = CDeclarations(module, SIGNATURES, target)

swap = c.function("swap").define()
first, second = (swap.builder.extract_value(swap.arguments[0], index) for index in (0, 1))
swapped = swap.builder.insert_value(c.type("Division")(None), second, 0)
swap.ret(swap.builder.insert_value(swapped, first, 1))

text = ir.ArrayType(ir.IntType(8), 11)(bytearray(b"%lld %lld\n\0"))
pattern = ir.GlobalVariable(module, text.type, "pattern")
pattern.initializer = text

main = c.function("main").define()
division = c.function("lldiv").call(main.builder, ir.IntType(64)(47), ir.IntType(64)(5))
result = c.function("swap").call(main.builder, division)
c.function("printf").call(main.builder, pattern, *(main.builder.extract_value(result, index) for index in (0, 1)))
main.ret(ir.IntType(32)(0))

larva.build([module], sys.argv[1], target=target)
