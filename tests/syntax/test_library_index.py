import pytest

from larva.antril.library_index import LibraryIndex
from larva.source import LarvaError

TEXT = "import X;\ninto namespace A.B { Twice(i32 n) : i32 => (n + n) * 2; ext(str s) { Shout() { return; } } }"


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library/A").mkdir(parents=True)
    (tmp_path / "library/A/One.ant").write_text(TEXT)
    return tmp_path / "library"


def check(cache, library):
    index = LibraryIndex(cache and str(cache), str(library))
    assert index.namespaces == {(), ("A",), ("A", "B")} and index.names(("A", "B")) == ["Twice"]
    [(twice, imports)] = index.declarations(("A", "B"), "Twice")
    assert twice is index.declarations(("A", "B"), "Twice")[0][0] and imports[0].namespace == ("X",)
    assert (str(twice.body.span), twice.body.span.text) == ("A/One.ant(2,44)", "(n + n) * 2")
    assert len(index.extensions("Shout")[0][0].members[0].body.statements) == 1
    assert index.declarations(("Z",), "Twice") == []


def test_cache_is_reused_and_repaired(tmp_path, library):
    cache = tmp_path / "cache"
    check(cache, library)
    [entry] = cache.iterdir()
    inode, whole = entry.stat().st_ino, entry.read_bytes()
    check(cache, library)
    assert entry.stat().st_ino == inode
    for damaged in (b"", whole[:-9], whole.replace(b"Twice", b"Twica")):
        entry.write_bytes(damaged)
        check(cache, library)


def test_without_a_usable_cache(library):
    check(None, library)
    check(library / "A/One.ant/cache", library)


def test_text_is_not_read_for_declarations(tmp_path, library):
    index = LibraryIndex(str(tmp_path), str(library))
    (library / "A/One.ant").unlink()
    assert index.declarations(("A", "B"), "Twice")[0][0].has_body


def test_a_changed_library_is_parsed_again(tmp_path, library):
    check(tmp_path, library)
    (library / "A/One.ant").write_text("F() { 1 +; }")
    with pytest.raises(LarvaError) as raised:
        LibraryIndex(str(tmp_path), str(library))
    assert [found.code for found in raised.value.diagnostics] == ["AN0019"]
