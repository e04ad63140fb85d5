from opfit_codegen.base.sources import read_sources
from opfit_codegen.lower.compile import BUNDLED
from opfit_codegen.syntax import library
from opfit_codegen.syntax import model as m
from opfit_codegen.syntax.parse import parse_once, read_folder

SOURCES = read_sources(BUNDLED, bundled=True)


def test_every_declaration_is_found_in_its_own_file():
    for source, file in zip(SOURCES, read_folder(BUNDLED, bundled=True), strict=True):
        indexed = library._DECLARED.findall(f"\n{source.text}")
        assert indexed == [
            found.name.id
            for found in file.declarations
            if not isinstance(found, m.Limits | m.Target)
        ]


def test_only_a_target_needs_every_file(monkeypatch):
    parsed = []
    monkeypatch.setattr(
        library,
        "parse_once",
        lambda source: parsed.append(source) or parse_once(source),
    )
    bundled = library.Library(SOURCES)
    assert bundled.find(m.Function, "no_such_name") is None
    conv2d, home = bundled.find(m.Operator, "conv2d")
    assert home is bundled and parsed == [conv2d.at.file]

    s100, _ = bundled.find(m.Target, "s100")
    assert len(parsed) == len(SOURCES) and "conv2d" in bundled.limits_of(s100)
    assert bundled.find(m.Operator, "conv2d")[0] is conv2d
