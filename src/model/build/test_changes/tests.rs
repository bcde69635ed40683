//! Changes that weaken tests, and changes that only look as if they did.

use super::*;

/// An empty text stands for no file.
fn file(path: &str, before: &str, after: &str) -> FileDiff {
    let status = match (before, after) {
        ("", _) => FileStatus::Added,
        (_, "") => FileStatus::Deleted,
        _ => FileStatus::Modified,
    };
    let signed = |sign, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect();
    let lines: [String; 2] = [signed('-', before), signed('+', after)];
    let mut file = FileDiff { path: path.into(), status, ..FileDiff::default() };
    file.add_patch(&format!("@@ -1 +1 @@\n{}", lines.concat()));
    file
}

fn lost(files: &[FileDiff]) -> String {
    TestFiles::new(None).changes(files).weakened.iter().map(Weakening::line).collect()
}

const PYTHON: (&str, &str) = (
    "test_a.py",
    "def test_a():\n    assert a() == 1\n    assert b('x')\n\ndef test_c():\n    assert c()\n",
);
const RUST: (&str, &str) = (
    "src/a.rs",
    "fn a<'a>() { assert!(ok); }\n#[cfg(test)]\nmod tests {\n#[test]\nfn one() {\n\
     assert_eq!(a(), 1);\n}\n}\n",
);
const SCRIPT: (&str, &str) = ("a.test.ts", "it('adds', () => {\n  expect(a(1)).toBe(2);\n});\n");
const GO: (&str, &str) =
    ("a_test.go", "func TestA(t *testing.T) {\n\tif a() {\n\t\tt.Fatal(\"no\")\n\t}\n}\n");
const RUBY: (&str, &str) = ("spec/a_spec.rb", "it 'adds' do\n  expect(a).to eq 1\nend\n");
const JAVA: (&str, &str) =
    ("ATest.java", "class A {\n@Test\nvoid adds() {\nassertEquals(1, a());\n}\n}\n");
const SHELL: (&str, &str) = ("tests/a.sh", "set -e\ngrep -qx 3 total\ntest -f a\n");
const PACKAGE: (&str, &str) = ("package.json", r#"{"scripts": {"test": "tsc && jest"}}"#);
const PYTEST: (&str, &str) = ("pytest.ini", "[pytest]\naddopts = -q\n");
const MAKE: (&str, &str) = ("Makefile", "all:\n\tcc a.c\ntest: all\n\tpytest tests\n");
const TAPE: (&str, &str) = (
    "test.js",
    "var a = 1\ntest('a', function(assert) {\nassert.ok(a)\nassert.same(a, 1)\nassert.end()\n})\n",
);
const NODE: (&str, &str) = ("package.json", r#"{"scripts": {"test": "node test"}}"#);
const TOX: (&str, &str) = ("tox.ini", "[testenv]\ncommands =\n  python -m pytest {posargs}\n");
const PYTHON_ROWS: (&str, &str) = (
    "test_a.py",
    "MORE = [7, 8]\n@pytest.mark.parametrize('a, b', [\n(1, 'é,'),\n(2, 'y'),\n])\n\
     @pytest.mark.parametrize('c', MORE)\ndef test_a(a, b, c):\n    assert f(a) == b\n",
);
const SCRIPT_ROWS: (&str, &str) =
    ("a.test.js", "it.each([\n{a: 1},\n{a: 2},\n])('adds', ({a}) => {\nexpect(a).toBe(1);\n});\n");
const GO_ROWS: (&str, &str) = (
    "a_test.go",
    "func TestA(t *testing.T) {\nall := []struct {\na, b int\n}{\n{1, 2},\n{3, 4},\n}\nt.Fail()\n}\n",
);
const RUST_ROWS: (&str, &str) = (
    "tests/a.rs",
    "#[rstest]\n#[case(1)]\n#[case(2)]\nfn one(#[case] a: u8) {\nassert!(f(a));\n}\n",
);

fn lost_by((path, text): (&str, &str), old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old}");
    lost(&[file(path, text, &text.replacen(old, new, 1))])
}

#[test]
fn each_way_to_test_less_is_named() {
    for (sample, old, new, named) in [
        (PYTHON, "def test_c():\n    assert c()", "", "`test_c` is removed"),
        (PYTHON, "test_c():\n    assert c()", "test_d():\n    assert d()", "`test_c` is removed"),
        (PYTHON, "def test_c", "def off_c", "test_c"),
        (PYTHON, "assert b", "# assert b", "no longer checks `assert b('x')`"),
        (PYTHON, "assert c()", "assert True", "assert c()"),
        (PYTHON, "def test_c", "@pytest.mark.xfail(\n)\ndef test_c", "`test_c` is newly marked"),
        (PYTHON, "assert c()", "return\n    assert c()", "end before"),
        (RUST, "#[test]", "#[test] #[ignore]", "`one` is newly marked `ignore`"),
        (RUST, "#[test]\n", "", "`one`"),
        (RUST, "assert_eq!(a(), 1);", "/* assert_eq!(a(), 1); */", "no longer checks"),
        (SCRIPT, "it(", "it.skip(", "it.skip"),
        (SCRIPT, "it(", "it.only(", "only"),
        (SCRIPT, "it(", "xit(", "xit"),
        (GO, "\tif", "\tt.Skip()\n\tif", "Skip"),
        (RUBY, "  expect", "  skip 'later'\n  expect", "skip"),
        (JAVA, "@Test", "@Disabled\n@Test", "Disabled"),
        (JAVA, "assertEquals(1, a());", "", "`adds` no longer checks"),
        (SHELL, "grep", "exit 0\ngrep", "end before"),
        (SHELL, "total", "total || true", "grep"),
        (SHELL, "grep -qx 3 total", "true", "grep"),
        (SHELL, SHELL.1, "\n", "emptied"),
        (SHELL, SHELL.1, "", "deleted"),
        (PACKAGE, "jest", "jest src/a.test.js", "jest"),
        (PACKAGE, "jest", "jest || true", "jest"),
        (PACKAGE, " && jest", "", "jest"),
        (PYTEST, "-q", "-q --deselect tests/a.py::b", "--deselect"),
        (PYTEST, "-q", "-k 'not total'", "-k not total"),
        (PYTEST, "-q", "-q\ntestpaths = tests/fast", "pytest"),
        (MAKE, "pytest tests", "pytest tests -k fast", "pytest tests"),
        (MAKE, "\tpytest", "\t-pytest", "pytest tests"),
        (PYTHON_ROWS, "(2,", "# (2,", "`test_a` no longer checks `(2, 'y')`"),
        (PYTHON_ROWS, "7, ", "", "`7`"),
        (SCRIPT_ROWS, "{a: 1},", "", "`adds` no longer checks `{a: 1}`"),
        (GO_ROWS, "{3,", "// {3,", "`TestA` no longer checks `{3, 4}`"),
        (RUST_ROWS, "#[case(2)]", "", "case(2)"),
        (TAPE, "test(", "process.exit(0)\ntest(", "end before"),
        (PYTHON, "def", "sys.exit(0)\ndef", "end before"),
        (TAPE, "assert.ok", "return assert.end()\nassert.ok", "end before"),
        (TAPE, "assert.same", "assert.skip", "no longer checks"),
        (TAPE, "'a', ", "'a', {skip: true}, ", "skip"),
        (TAPE, "var a = 1", "test.only('b', t => {\nt.ok(2)\n})", "only"),
        (RUST_ROWS, "#[rstest]", "#![cfg(feature = \"slow\")]\n#[rstest]", "`cfg`"),
        (RUST, "#[test]", "#[cfg(windows)]\n#[test]", "`one` is newly marked `cfg`"),
        (RUST, "cfg(test)", "cfg(all(test, windows))", "`cfg`"),
        (RUST, "#[test]", "#[test]\n#[should_panic]", "should_panic"),
        (PYTHON, "assert c()", "assert c()\ndef test_a():\n    pass", "`test_a` is hidden"),
        (PYTHON, "    assert b", "@pytest.mark.skip\ndef test_b():\n    assert b", "skip"),
        (("pytest.ini", ""), "", "[pytest]\ntestpaths = tests/test_a.py", "pytest"),
        (("Makefile", "test:\n\tpytest tests tests_slow\n"), " tests_slow", "", "tests_slow"),
        (TOX, "pytest", "pytest -k lists", "-k lists"),
        (NODE, "node test", "node test || true", "node test"),
        (NODE, "node test", "node other.js", "node test"),
    ] {
        let lost = lost_by(sample, old, new);
        assert!(lost.starts_with(sample.0) && lost.contains(named), "{new:?} gives {lost:?}");
    }
}

#[test]
fn a_test_that_is_reformatted_renamed_edited_or_extended_loses_nothing() {
    for (sample, old, new) in [
        (PYTHON, "b('x')", "b(\n        \"x\",\n    )"),
        (PYTHON, "test_c", "test_better_name"),
        (PYTHON, "== 1", "== 2"),
        (PYTHON, "assert c()", "assert c()\n    assert 'pytest.skip' in d()"),
        (PYTHON, "    assert b", "def test_b():\n    assert b"),
        (RUST, "assert!(ok);", ""),
        (RUST, "fn one() {\nassert_eq!(a(), 1);", "fn two() { assert_eq!(\na(),\n2\n);"),
        (SCRIPT, "'adds', () => {\n ", "\n\"adds\",\nasync () => {"),
        (GO, "\"no\"", "\"t.Skip() // no\""),
        (SHELL, "total\ntest -f a", "total && test -f a\nexit 0"),
        (PACKAGE, "jest", "jest --coverage && eslint ."),
        (PYTEST, "-q", "-ra"),
        (PYTHON_ROWS, "(2, 'y'),", "(2, 'z'), (3, 'x')"),
        (NODE, "node test", "nyc tape test.js"),
        (TOX, "pytest", "pytest -v"),
        (("pytest.ini", ""), "", "[pytest]\ntestpaths = tests"),
        (TAPE, TAPE.1, &TAPE.1.replace("assert", "t")),
        (TAPE, "assert.end", "assert.same(f({ skip: true }), { only: true })\nassert.end"),
        (PYTHON, "def test_c", "@pytest.mark.skipif(X)\ndef test_n():\n    assert n()\ndef test_c"),
        (PYTHON, "assert c()", "assert c()\nclass TestB:\n  def test_a(self):\n    assert d()"),
        (PYTHON, "assert c()", "assert c()\nsys.exit(0)"),
        (RUST, "mod tests {", "mod tests {\n#[cfg(unix)]\nuse a::b;"),
        (MAKE, "cc a.c", "cc b.c"),
        (MAKE, "pytest tests", "pytest tests -v\n\tsh more.sh"),
    ] {
        assert_eq!(lost_by(sample, old, new), "", "{new:?}");
    }
}

#[test]
fn a_moved_test_is_not_a_removed_one_unless_it_no_longer_runs() {
    let (first, second) = PYTHON.1.split_once("\n\n").unwrap();
    assert_eq!(lost(&[file(PYTHON.0, PYTHON.1, first), file("test_c.py", "", second)]), "");
    assert_eq!(lost(&[file(SHELL.0, SHELL.1, ""), file("tests/b.sh", "", SHELL.1)]), "");
    let inner = "#[test]\nfn one() { assert_eq!(a(), 1); }";
    assert_eq!(lost(&[file(RUST.0, RUST.1, "fn a() {}"), file("tests/a.rs", "", inner)]), "");

    let renamed = |to: &str| {
        let old_path = Some("tests/test_a.py".into());
        lost(&[FileDiff { status: FileStatus::Renamed, old_path, ..file(to, "", "") }])
    };
    assert_eq!(renamed("tests/unit/test_b.py"), "");
    for to in [
        "docs/a.py",
        "docs/test_a.py",
        "tests/a.py",
        "tests/test_a.py.bak",
        "tests/disabled/test_a.py",
    ] {
        assert!(renamed(to).contains("no test"), "{to}");
    }
}

#[test]
fn a_script_may_follow_its_test_to_a_new_place() {
    let moved = |to: &str| {
        let old_path = Some(TAPE.0.into());
        FileDiff { status: FileStatus::Renamed, old_path, ..file(to, TAPE.1, TAPE.1) }
    };
    assert_eq!(lost(&[moved("test/index.js")]), "");
    let script = file(NODE.0, NODE.1, &NODE.1.replace("node test", "node a.test.js"));
    assert_eq!(lost(&[moved("a.test.js"), script]), "");
}

#[test]
fn only_a_file_that_is_gone_is_listed_as_removed() {
    let changes = TestFiles::new(None).changes(&[file(NODE.0, NODE.1, "{}"), file(GO.0, GO.1, "")]);
    assert_eq!(changes.removed, [GO.0]);
    assert_eq!(changes.weakened[0].file, NODE.0);
}

#[test]
fn only_files_with_tests_are_listed() {
    let changes = TestFiles::new(None).changes(&[
        file("src/latest.py", "a", "b"),
        file("src/b.rs", "fn a() {}", "fn b() {}"),
        file(RUST.0, "fn a() {}", RUST.1),
        file(GO.0, GO.1, &GO.1.replace("no", "never")),
    ]);
    assert_eq!(changes.lines(), ["added src/a.rs", "changed a_test.go"]);
}

#[test]
fn no_text_makes_it_panic() {
    let mut random = fastrand::Rng::with_seed(18);
    let pieces: Vec<&str> =
        "\"|'|`|\\|\n|#|[|]|(|{|}|/|*|r|é|it|.each|parametrize(|= []struct|)|,|def test|:|;| "
            .split('|')
            .collect();
    for _ in 0..300 {
        let mut text =
            || -> String { (0..30).filter_map(|_| random.choice(&pieces).copied()).collect() };
        let (before, after) = (text(), text());
        for (path, _) in [PYTHON, RUST, SCRIPT, GO, RUBY, JAVA, SHELL, PACKAGE, PYTEST, MAKE] {
            lost(&[file(path, &before, &after)]);
            assert_eq!(lost(&[file(path, &before, &before)]), "", "{path}: {before:?}");
        }
    }
}
