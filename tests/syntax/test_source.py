import pytest

from larva.source import LarvaError, Report, SourceFile, Span, closest, render_all


def rendered(text, word):
    report = Report()
    start = text.index(word)
    report.error(Span(SourceFile("a.ant", text), start, start + len(word)), 7, "bad", help="mend it")
    return render_all(report.diagnostics).splitlines()


def test_files_as_people_save_them(tmp_path):
    path = tmp_path / "é a.ant"
    path.write_bytes(b"\xef\xbb\xbfa\r\nb")
    assert SourceFile.read(str(path)).text == "a\nb"
    path.write_bytes(b"a\r\ncaf\xe9")
    with pytest.raises(LarvaError, match=r"\(2,4\).*not UTF-8"):
        SourceFile.read(str(path))
    with pytest.raises(LarvaError, match="cannot read"):
        SourceFile.read(str(tmp_path))


def test_caret_counts_cells_and_column_counts_utf16_units():
    assert rendered("\n\te\u0301😀 xy", "xy") == [
        "a.ant(2,7): error AN0007: bad",
        "  2 |     e\u0301😀 xy",
        "    |         ^^",
        "help: mend it",
    ]


def test_long_lines_and_control_characters():
    _, line, carets, _ = rendered("a" * 9000 + "\x1b[2Jxy" + "a" * 9000, "xy")
    assert len(line) < 200 and "\x1b" not in line and line.index("xy") == carets.index("^^")


def test_report_sorts_drops_repeats_and_caps():
    file, report = SourceFile("a.b", "+" * 200), Report("BF")
    for start in [*range(150, 0, -1), 1]:
        report.error(Span(file, start, start), 1, "bad")
    text = render_all(report.diagnostics)
    assert text.startswith("a.b(1,2): error BF0001") and text.endswith("and 50 more\n")


def test_closest():
    assert closest("lenght", ["Width", "Length"]) == "Length"
    assert closest("Count", ["Width", "Length"]) is None
