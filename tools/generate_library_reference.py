"""Writes docs/library.md from the standard library's declarations and their `///` comments."""

from pathlib import Path

from larva.antril.syntax import parse, tree
from larva.source import Report, SourceFile

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "library.md"
INTRODUCTION = """# The standard library

Nothing is imported by itself: start a file with `import System;`, or the namespace that a type is listed under. The
members of `i32` are under `Int32`, and likewise for the other primitives. `str` is `String<u8>`. `x[i]` calls `At` or
`SetAt`, and a `loop` walks anything with an `Iterator()`.

This page is made from the library's source by `tools/generate_library_reference.py`.
"""


def comment_above(decl):
    text = decl.span.file.text
    lines = text[: text.rfind("\n", 0, decl.name_span.start)].split("\n")
    comment = []
    while lines and lines[-1].strip().startswith(("///", "[")):
        line = lines.pop().strip()
        comment[:0] = [line[3:].strip()] if line.startswith("///") else []
    return " ".join(comment)


def listed(nodes, before, after=""):
    return before + ", ".join(node.span.text for node in nodes) + after if nodes else ""


def generics(decl):
    spelled = [parameter.name + listed(parameter.bounds, " : ") for parameter in getattr(decl, "type_parameters", ())]
    return f"<{', '.join(spelled)}>" if spelled else ""


def signature(decl):
    words = "".join(f"{word} " for word in decl.modifiers if word in ("static", "const", "readonly", "virtual"))
    if isinstance(decl, tree.FunctionDecl):
        name = f"op {decl.name}" if decl.kind == "operator" else decl.name
        parameters = ", ".join(f"{each.type.span.text} {each.name}" for each in decl.parameters)
        return f"{words}{name}{generics(decl)}({parameters})" + (f" : {decl.result.span.text}" if decl.result else "")
    if isinstance(decl, tree.PropertyDecl):
        is_settable = decl.setter and decl.setter.access in (None, "public")
        return f"{words}{decl.type.span.text} {decl.name} {{ get;{' set;' if is_settable else ''} }}"
    return f"{words}{decl.type.span.text} {decl.name}" if isinstance(decl, tree.FieldDecl) else decl.name


def public_bases(decl, hidden):
    """An internal base is shown as the bases that it has itself."""
    for base in getattr(decl, "bases", ()):
        yield from public_bases(hidden[base.span.text], hidden) if base.span.text in hidden else [base]


def heading(decl, hidden):
    if isinstance(decl, tree.ExtensionDecl):
        return f"ext{generics(decl)}({decl.receiver.span.text})"
    words = [word for word in decl.modifiers if word in ("static", "base", "final", "record", "bitflag")]
    kind = decl.kind if isinstance(decl, tree.TypeDecl) else "enum"
    return " ".join([*words, kind, decl.name]) + generics(decl) + listed([*public_bases(decl, hidden)], " : ")


def is_public(member, owner):
    is_open = isinstance(member, tree.EnumMember) or getattr(owner, "kind", None) == "interface"
    is_open |= getattr(member, "kind", None) in ("constructor", "operator", "conversion")
    return member.access == "public" or (is_open and member.access is None)


def section(decl, hidden):
    rows = []  # the signatures that share a comment, and that comment
    for member in decl.members:
        if is_public(member, decl):
            comment, spelled = comment_above(member), f"`{' '.join(signature(member).split())}`"
            if rows and comment == rows[-1][1]:
                rows[-1][0].append(spelled)
            else:
                rows.append(([spelled], comment))
    table = [" | ".join(cell.replace("|", "\\|") for cell in ("<br>".join(names), comment)) for names, comment in rows]
    lines = [f"### {decl.name if not isinstance(decl, tree.ExtensionDecl) else 'Extensions'}", ""]
    lines += [f"`{heading(decl, hidden)}`. {comment_above(decl)}".strip(), ""]
    return lines + (["| Member | |", "|---|---|", *(f"| {row} |" for row in table), ""] if table else [])


def page():
    paths = sorted((ROOT / "src/larva/antril/library").rglob("*.ant"))
    decls = [decl for path in paths for decl in parse(SourceFile.read(str(path)), Report()).declarations]
    public = sorted((decl for decl in decls if decl.access == "public"), key=lambda decl: (decl.namespace, decl.name))
    hidden = {decl.name: decl for decl in decls if isinstance(decl, tree.TypeDecl) and decl.access != "public"}
    lines, namespace = [INTRODUCTION], None
    for decl in public:
        if decl.namespace != namespace:
            namespace = decl.namespace
            lines += [f"## {'.'.join(namespace)}", ""]
        lines += section(decl, hidden)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
