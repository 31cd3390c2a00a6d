"""The header beside a library serves C and C++."""

import subprocess

import pytest
from harness import need_tool

from larva.source import SourceFile

LIBRARY = """
import System.Runtime.InteropServices;

into namespace Geo { value Point { public: f64 X, Y; } }
into namespace Grid { value Point { public: i64 Row, Column; } }
value Node { public: Node* next; Geo.Point at; fixed u8[3] union; }
value Box<T> { public: T Item; }

[ValueLayout(Layout.Sequential, Pack = 1)] value Wire { public: u8 Kind; u32 Length; }
[ValueLayout(Layout.Explicit)] value Halves { public: [FieldOffset(0)] f64 Whole; [FieldOffset(4)] f32 High; }

[Export] unsafe Total(Node* node) : f64 => node == null ? 0 : node->at.X + node->union[2] + Total(node->next);
[Export] unsafe Apply(func*<Geo.Point> : f64 measure, Geo.Point double) : f64 => measure(double);
[Export] Length(Wire wire, Box<i16> more) : u32 => wire.Length + (u32)more.Item;
[Export] High(Halves halves) : f32 => halves.High;
[Export] Column(Grid.Point point) : i32 => (i32)point.Column;
[Export("odd.name")] Odd() : bool => true;
"""
HOST = """
#include <stdio.h>
#include "shapes.h"
#include "shapes.h"

static double area(Point point) { return point.X * point.Y; }

int main(void) {
    Node last = {NULL, {1, 2}, {0, 0, 10}}, first = {&last, {3, 4}, {0, 0, 100}};
    Wire wire = {1, 70000};
    Box_i16 box = {7};
    Halves halves = {1.0};
    Point_ cell = {5, 6};
    printf("%d ", Column(cell));
    printf("%g %g %u %g %d", Total(&first), Apply(area, first.at), Length(wire, box), High(halves), odd_name());
}
"""


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_a_host_compiles_against_it(compiler, build):
    library = build([SourceFile("shapes.ant", LIBRARY)], flags=["--dll"]).path
    folder = library.parent
    (folder / "host.c").write_text(HOST)
    flags = ["-Wall", "-Werror", f"-Wl,-rpath,{folder}"]
    subprocess.run([need_tool(compiler), *flags, "host.c", library, "-o", "host"], cwd=folder, check=True)
    assert subprocess.run([folder / "host"], capture_output=True).stdout == b"6 114 12 70007 1.875 1"
