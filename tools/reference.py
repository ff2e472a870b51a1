#!/usr/bin/env python3
"""Writes docs/reference.md from the /// comments of the public headers, which libclang parses.

Usage: reference.py [--check]
With --check it writes nothing, and fails if the page is stale. Either way it fails if a public
function has no comment.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from clang.cindex import AccessSpecifier, Cursor, CursorKind, Diagnostic, TranslationUnit

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference.md"
# A name is listed under the first header that provides it: these, then the others by name.
FIRST_HEADERS = """
dynet/tensor.h dynet/param-init.h dynet/model.h dynet/init.h dynet/dynet.h dynet/expr.h
dynet_lite/indices.h dynet_lite/ops.h dynet_lite/functor.h dynet/training.h dynet/dict.h dynet/rnn.h dynet/lstm.h
dynet_lite/function.h dynet_lite/checkpoint.h dynet_lite/es.h dynet_lite/eigen.h
""".split()
# Programs pass these without naming them. Whatever takes another type of `detail` is internal.
ARGUMENT_TYPES = {"Indices", "Initializer", "NoiseOrigin", "Operand", "Pointer"}
# These mean what they do in a standard container or iterator, and need no comment.
STANDARD_MEMBERS = set("""
at back begin data empty end front size operator[] operator* operator++ operator== operator!=
""".split())

CLASSES = {CursorKind.CLASS_DECL, CursorKind.STRUCT_DECL, CursorKind.CLASS_TEMPLATE}
FUNCTIONS = {
    CursorKind.FUNCTION_DECL,
    CursorKind.FUNCTION_TEMPLATE,
    CursorKind.CXX_METHOD,
    CursorKind.CONSTRUCTOR,
    CursorKind.CONVERSION_FUNCTION,
}
DATA = {
    CursorKind.VAR_DECL,
    CursorKind.FIELD_DECL,
    CursorKind.ENUM_DECL,
    CursorKind.TYPE_ALIAS_DECL,
    CursorKind.TYPEDEF_DECL,
}

INTRODUCTION = """\
# Reference

This page lists every public name, under a header that provides it. Search it for the name that you
want. All are in the namespace `dynet`, and `{m,n}` is the shape of one example, with m rows and n
columns. Inherited and overriding members are described in their base class. The classes in `detail`
are here only as bases or as arguments, so do not name them in a program. [Ops](ops.md) has the rules
that all ops share.

`./dev reference` makes this page from the comments in the headers, so edit those.
"""


def parse(scratch: Path) -> TranslationUnit:
    """Parses all the headers that a program may include, as one file."""
    (scratch / "dynet_lite").mkdir()
    for folder in ("devices", "params", "nodes"):
        (scratch / "dynet_lite" / folder).symlink_to(ROOT / folder)
    others = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("dynet*/*.h"))
    source = scratch / "all.cc"
    source.write_text("".join(f"#include <{name}>\n" for name in FIRST_HEADERS + others))

    # The libclang package has no stddef.h or intrinsics of its own.
    builtin = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    eigen = subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).split()
    flags = ["-std=c++17", f"-I{ROOT}", f"-I{scratch}", "-isystem", builtin]
    options = TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    options |= TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
    unit = TranslationUnit.from_source(
        str(source), [*flags, *eigen, "-DEIGEN_DONT_VECTORIZE"], options=options
    )
    if errors := [str(said) for said in unit.diagnostics if said.severity >= Diagnostic.Error]:
        sys.exit("\n".join(errors))
    return unit


def providers(unit: TranslationUnit) -> dict[str, str]:
    """For each file, the header through which it was first included."""
    found: dict[str, str] = {}
    for inclusion in unit.get_includes():
        if inclusion.depth == 1:
            header = Path(inclusion.include.name).relative_to(ROOT).as_posix()
        found.setdefault(inclusion.include.name, header)
    return found


@cache
def text_of(file: str) -> bytes:
    return Path(file).read_bytes()


def declaration(cursor: Cursor) -> str:
    """Its source on one line, without what depends on whether it is defined in the header."""
    extent = cursor.extent
    text = text_of(extent.start.file.name)[extent.start.offset : extent.end.offset].decode()
    if cursor.kind in CLASSES:
        text = text.partition("{")[0]
    text = re.sub(r"//.*|/\*|\*/|\[\[.*?\]\]|\b(inline|DYNET_HOST_DEVICE)\b", "", text)
    return re.sub(r"(?<=\() ", "", " ".join(text.split())).replace(", }", " }")


def comment(cursor: Cursor) -> str:
    """Its /// comment as Markdown, on one line."""
    text = " ".join(re.sub(r"///<?", "", cursor.raw_comment or "").split())
    return re.sub(r"(`.*?`)|([*<\[])", lambda found: found[1] or "\\" + found[2], text)


def in_detail(cursor: Cursor) -> bool:
    return cursor.semantic_parent.spelling == "detail"


def is_listed(cursor: Cursor) -> bool:
    if cursor.kind not in CLASSES | FUNCTIONS | DATA:
        return False
    if cursor.access_specifier == AccessSpecifier.PRIVATE:
        return False
    if cursor.semantic_parent != cursor.lexical_parent:  # It was declared in another scope.
        return False
    if cursor.kind in CLASSES:
        return cursor.is_definition()
    if cursor.is_default_method() or cursor.is_deleted_method():
        return False
    source = declaration(cursor)
    if cursor.access_specifier == AccessSpecifier.PROTECTED:
        return bool(comment(cursor)) and not in_detail(cursor.semantic_parent)
    is_copy = cursor.is_copy_constructor() or cursor.is_copy_assignment_operator_method()
    if is_copy or source.endswith(("override", "final")):
        return bool(comment(cursor))
    return set(re.findall(r"detail::(\w+)", source)) <= ARGUMENT_TYPES


def declarations(scope: Cursor, prefix: str) -> Iterator[tuple[str, Cursor]]:
    """Those of a namespace and of the ones inside it, each with its prefix, such as "mpi::"."""
    for child in scope.get_children():
        if child.kind == CursorKind.NAMESPACE and child.spelling != "math":
            yield from declarations(child, f"{prefix}{child.spelling}::")
        elif is_listed(child):
            yield prefix, child


def public_names(unit: TranslationUnit) -> list[tuple[str, Cursor]]:
    """All that is outside `detail`, and the classes inside it that programs depend on."""
    first: dict[str, tuple[str, Cursor]] = {}
    for top in unit.cursor.get_children():
        if top.kind == CursorKind.NAMESPACE and top.spelling == "dynet":
            for prefix, cursor in declarations(top, ""):
                first.setdefault(cursor.get_usr(), (prefix, cursor))

    wanted, found = set(ARGUMENT_TYPES), []
    for prefix, cursor in reversed(first.values()):  # So that a class comes before its bases.
        is_class = cursor.kind in CLASSES
        if "detail" not in prefix or (is_class and cursor.spelling in wanted):
            found.append((prefix, cursor))
            if is_class:
                wanted.update(re.findall(r"\w+", declaration(cursor).partition(":")[2]))
    return found[::-1]


def describe(cursor: Cursor, prefix: str, faults: set[str], indent: str = "") -> Iterator[str]:
    """A list item for a declaration, with an item for each of its members below it."""
    source, words = declaration(cursor), comment(cursor)
    is_standard = cursor.kind == CursorKind.CXX_METHOD and cursor.spelling in STANDARD_MEMBERS
    if cursor.kind in FUNCTIONS and not words and not is_standard:
        path = Path(cursor.location.file.name).resolve().relative_to(ROOT)
        faults.add(f"{path}:{cursor.location.line}: give a /// comment to {source}")
    source = re.sub(rf"\b(?={re.escape(cursor.spelling)}(?!\w))", prefix, source, count=1)
    if cursor.access_specifier == AccessSpecifier.PROTECTED:
        source = f"protected: {source}"
    yield f"{indent}- `{source}`" + (f"<br>{words}" if words else "")

    if cursor.kind == CursorKind.ENUM_DECL:
        for value in filter(comment, cursor.get_children()):
            yield f"{indent}  - `{value.spelling}`: {comment(value)}"
    elif cursor.kind in CLASSES and cursor.spelling not in ARGUMENT_TYPES:
        # In `float a, b;` both begin at one place, and the source of the last has them all.
        members = {one.extent.start.offset: one for one in filter(is_listed, cursor.get_children())}
        for member in members.values():
            yield from describe(member, "", faults, indent + "  ")


def macros(unit: TranslationUnit) -> Iterator[str]:
    for top in unit.cursor.get_children():
        if top.kind == CursorKind.MACRO_DEFINITION and top.location.file:
            if (path := Path(top.location.file.name)).parent == ROOT / "dynet":
                yield f"- `{top.spelling}`, in `<dynet/{path.name}>`"


def page_of(unit: TranslationUnit, faults: set[str]) -> str:
    header_of = providers(unit)
    sections: dict[str, list[tuple[str, Cursor]]] = {name: [] for name in header_of.values()}
    for prefix, cursor in public_names(unit):
        sections[header_of[cursor.location.file.name]].append((prefix, cursor))

    lines = [INTRODUCTION]
    for header, names in sections.items():
        if names:
            lines.append(f"\n## `<{header}>`\n")
        # Only a class gets a heading, so the classes come last.
        names.sort(key=lambda name: (name[1].kind in CLASSES, name[0], name[1].spelling))
        for prefix, cursor in names:
            if cursor.kind in CLASSES:
                lines.append(f"\n### {prefix}{cursor.spelling}\n")
            lines += describe(cursor, prefix, faults)
    lines += ["\n## Macros\n", *sorted(macros(unit))]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)) + "\n"


def main() -> None:
    if sys.argv[1:] not in ([], ["--check"]):
        sys.exit(__doc__)
    faults: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch:
        page = page_of(parse(Path(scratch)), faults)
    if not sys.argv[1:]:
        PAGE.write_text(page, encoding="utf-8")
    elif page != PAGE.read_text(encoding="utf-8"):
        faults.add("docs/reference.md is stale; run ./dev reference")
    sys.exit("\n".join(sorted(faults)) or 0)


if __name__ == "__main__":
    main()
