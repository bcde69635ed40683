//! Finding the tests in a file: their names, what they check, and what keeps them from running.

use std::collections::HashMap;

use super::statements::{self, Language, Statement};
use super::tables;

/// One test or, without a name, what its file holds besides. A shell script is all of that kind.
#[derive(Debug, Default, PartialEq)]
pub struct Case {
    pub name: Option<String>,
    /// Its statements, as `essence` leaves them.
    pub body: String,
    pub checks: Vec<Check>,
    /// What skips it, or has it run alone.
    pub marks: Vec<&'static str>,
    /// How often it may end before a check.
    pub early_exits: usize,
    /// A later test has taken its name.
    pub is_hidden: bool,
}

#[derive(Debug)]
pub struct Check {
    /// As it is written.
    pub text: String,
    pub essence: String,
    /// It is a row in a table of cases, and no assertion.
    pub is_row: bool,
}

impl Check {
    fn row(text: &str) -> Check {
        Check { text: text.trim().into(), essence: essence(text), is_row: true }
    }

    /// It is the same check whatever the test calls the object that asserts.
    fn assertion(statement: &Statement, language: Language) -> Check {
        let text = statement.text.clone();
        let is_method = language == Language::JavaScript && is_asserting_method(&statement.code);
        let call = text.split_once('.').filter(|_| is_method).map_or(&*text, |(_, call)| call);
        Check { essence: essence(call), text, is_row: false }
    }
}

impl PartialEq for Check {
    fn eq(&self, other: &Check) -> bool {
        self.essence == other.essence
    }
}

/// What no formatter changes.
fn essence(text: &str) -> String {
    text.chars().filter(|&c| !c.is_whitespace() && !"\"'`,;(){}&".contains(c)).collect()
}

/// The first has no name. Where tests and code share the file, the tests are taken to come last.
pub fn read(source: &str, language: Language, is_shared_with_code: bool) -> Vec<Case> {
    let statements = statements::read(source, language);
    let first = if is_shared_with_code { start_of_tests(&statements) } else { 0 };
    let mut cases = vec![Case::default()];
    let mut attributes: Vec<&Statement> = Vec::new();
    let mut current = 0;
    let mut exits = 0;
    let mut halts = 0;
    let mut is_in_options = false;
    let mut tables = tables::read(source, language).into_iter().peekable();
    let mut names = Names::default();
    for statement in &statements[first..] {
        if is_attribute(statement, language) {
            attributes.push(statement);
            continue;
        }
        let mut name = name_of_test(statement, &attributes, language);
        let row_attributes = attributes.iter().filter(|it| is_row_attribute(it));
        let mut rows: Vec<Check> = row_attributes.map(|it| Check::row(&it.text)).collect();
        while let Some(table) = tables.next_if(|table| table.at < statement.end) {
            rows.extend(table.rows.iter().map(|row| Check::row(row)));
            if language == Language::JavaScript && starts_with_word(statement, &["it", "test"]) {
                name = first_string(&source[table.end..]).map(String::from);
            }
        }
        let opens_test = name.is_some();

        let is_conditional = is_compiled_conditionally(statement, &attributes, opens_test);
        let marks = attributes.drain(..).chain([statement]).flat_map(|it| marks_in(it, language));
        let mut marks: Vec<&str> = marks.chain(is_conditional.then_some("cfg")).collect();
        if language == Language::JavaScript {
            // Anywhere but among a test's options, these are data.
            marks.retain(|mark| is_in_options || !mark.ends_with(": true"));
            is_in_options =
                opens_options(statement) || (is_in_options && !statement.code.ends_with('}'));
        }
        if language == Language::Python
            && let Some(earlier) = names.define(statement, name.as_deref(), cases.len())
        {
            cases[earlier].is_hidden = true;
        }
        if opens_test {
            cases[0].early_exits += std::mem::take(&mut halts);
            current = cases.len();
            cases.push(Case { name, marks, ..Case::default() });
        } else {
            // It may bear on any of the file's tests.
            cases[0].marks.extend(marks);
        }

        let opens_helper = !opens_test && opens_function(statement);
        if opens_helper {
            current = 0;
        }
        if opens_test || opens_helper {
            exits = 0;
        }

        let is_in_go_test = language == Language::Go && !statement.code.starts_with("var ");
        let owner = if opens_test || is_in_go_test { current } else { 0 };
        cases[owner].checks.extend(rows);

        let case = &mut cases[current];
        // A test of one line has its check after its name.
        let code = match statement.code.split_once([':', '>']) {
            Some((_, after_name)) if opens_test => after_name,
            _ if opens_test || opens_helper => continue,
            _ => &statement.code,
        };
        if !opens_test {
            case.body += &essence(&statement.text);
        }
        if is_halt(code) {
            halts += 1;
        } else if is_exit(code) {
            exits += 1;
        } else if is_check(code, language) {
            case.checks.push(Check::assertion(statement, language));
            case.early_exits += std::mem::take(&mut exits) + std::mem::take(&mut halts);
        }
    }
    cases
}

/// The tests that a Python file has defined so far.
#[derive(Default)]
struct Names {
    classes: usize,
    /// The place of each, by the number of its class and its name.
    places: HashMap<(Option<usize>, String), usize>,
}

impl Names {
    /// Gives the place of the test that this statement hides, if it hides one.
    fn define(&mut self, statement: &Statement, test: Option<&str>, place: usize) -> Option<usize> {
        if statement.code.starts_with("class ") {
            self.classes += 1;
        }
        let name = test?.into();
        let class = words(&statement.code).contains(&"self").then_some(self.classes);
        self.places.insert((class, name), place)
    }
}

fn starts_with_word(statement: &Statement, wanted: &[&str]) -> bool {
    words(&statement.code).first().is_some_and(|word| wanted.contains(word))
}

fn is_row_attribute(attribute: &Statement) -> bool {
    ["#[case(", "#[case::", "#[test_case("].iter().any(|it| attribute.code.starts_with(it))
}

/// Whether it ends with the brace of `test("a", {`.
fn opens_options(statement: &Statement) -> bool {
    let code = statement.code.replace(' ', "");
    let is_runners = starts_with_word(statement, &["it", "test", "describe", "suite", "Deno"])
        || code.contains(".test(");
    is_runners && (code.ends_with("(\"\",{") || code.ends_with("test({")) && !code.contains("=>")
}

/// Whether a Rust `cfg` may leave out this test, or the tests of this module or file.
fn is_compiled_conditionally(
    statement: &Statement,
    attributes: &[&Statement],
    opens_test: bool,
) -> bool {
    let is_condition =
        |code: &str, opener| code.starts_with(opener) && !code.ends_with("[cfg(test)]");
    let holds_tests = opens_test || words(&statement.code).contains(&"mod");
    is_condition(&statement.code, "#![cfg(")
        || (holds_tests && attributes.iter().any(|it| is_condition(&it.code, "#[cfg(")))
}

/// The place of the first statement of a Rust file that belongs to its tests.
fn start_of_tests(statements: &[Statement]) -> usize {
    let opens_tests = |pair: &[Statement]| {
        let is_for_tests =
            ["#[cfg(test)]", "#[cfg(all(test,"].iter().any(|it| pair[0].code.starts_with(it));
        let is_test_module = is_for_tests && words(&pair[1].code).contains(&"mod");
        is_test_module || is_test_attribute(&pair[0])
    };
    statements.windows(2).position(opens_tests).unwrap_or(statements.len())
}

fn words(code: &str) -> Vec<&str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect()
}

fn is_attribute(statement: &Statement, language: Language) -> bool {
    let code = &statement.code;
    match language {
        Language::Rust => code.starts_with("#["),
        Language::Python => code.starts_with('@'),
        Language::Java => code.starts_with(['@', '[']) && !code.ends_with(['{', ';']),
        Language::JavaScript | Language::Go | Language::Ruby | Language::Shell => false,
    }
}

fn is_test_attribute(attribute: &Statement) -> bool {
    const NAMES: [&str; 7] =
        ["test", "rstest", "test_case", "Test", "ParameterizedTest", "Fact", "Theory"];
    let path = attribute.code.split('(').next().unwrap_or_default();
    path.starts_with(['#', '@', '[']) && words(path).last().is_some_and(|it| NAMES.contains(it))
}

/// The name of the test that this statement opens, if it opens one.
fn name_of_test(
    statement: &Statement,
    attributes: &[&Statement],
    language: Language,
) -> Option<String> {
    const CALLS: [&str; 8] = ["it", "test", "specify", "scenario", "xit", "xtest", "fit", "Deno"];
    let code = &statement.code;
    let words = words(code);
    let after = |keyword: &str| words.iter().skip_while(|it| **it != keyword).nth(1).copied();
    let is_attributed = attributes.iter().any(|attribute| is_test_attribute(attribute));
    let function = match language {
        Language::Rust => after("fn").filter(|_| is_attributed),
        Language::Python => after("def").filter(|name| name.starts_with("test")),
        Language::Go => after("func").filter(|name| name.starts_with("Test")),
        Language::Ruby => after("def").filter(|name| name.starts_with("test_")),
        Language::Java => {
            let before_arguments = code.rsplit_once('(').filter(|_| code.ends_with('{'))?.0;
            let name = *self::words(before_arguments).last()?;
            let is_annotated = is_attributed || code.contains("@Test");
            (is_annotated || name.starts_with("test")).then_some(name)
        }
        Language::JavaScript | Language::Shell => None,
    };
    let is_named_by_string = match language {
        Language::JavaScript | Language::Ruby => words.first().is_some_and(|it| CALLS.contains(it)),
        Language::Go => code.starts_with("t.Run("),
        Language::Shell => code.starts_with("@test "),
        Language::Rust | Language::Python | Language::Java => false,
    };
    let name = function.or_else(|| first_string(&statement.text).filter(|_| is_named_by_string));
    name.map(String::from)
}

fn opens_function(statement: &Statement) -> bool {
    let mut words = statement.code.split(' ');
    let modifiers = ["pub", "async", "public", "private", "static"];
    let keyword = words.find(|word| !modifiers.contains(word));
    matches!(keyword, Some("fn" | "def" | "func" | "function" | "void" | "fun"))
}

fn first_string(text: &str) -> Option<&str> {
    let (at, quote) = text.match_indices(['"', '\'', '`']).next()?;
    text[at + 1..].split(quote).next()
}

/// Each is looked for where a word begins, and one that ends with a letter must end a word too.
fn known_marks(language: Language) -> &'static [&'static str] {
    match language {
        Language::Rust => &[
            "#[ignore",
            "#[should_panic",
            ", ignore)]",
            "#[cfg(any())]",
            "#[cfg(false)]",
            "if false",
        ],
        Language::Python => &[
            "mark.skip",
            "mark.skipif",
            "mark.xfail",
            "pytest.skip",
            "pytest.xfail",
            "importorskip",
            "unittest.skip",
            "@skip",
            "skipIf",
            "skipUnless",
            "skipTest",
            "SkipTest",
            "expectedFailure",
            "__test__ = False",
            "if False",
        ],
        Language::JavaScript => &[
            "it.skip",
            "test.skip",
            "describe.skip",
            "suite.skip",
            "context.skip",
            "this.skip",
            "t.skip",
            "concurrent.skip",
            ".skipIf",
            ".only(",
            ".only.",
            "it.todo",
            "test.todo",
            "describe.todo",
            "t.todo",
            "test.failing",
            "it.failing",
            "test.fails",
            "it.fails",
            "test.fixme",
            "xit",
            "xtest",
            "xdescribe",
            "fit(\"",
            "fdescribe",
            "skip: true",
            "only: true",
            "todo: true",
            "if (false)",
        ],
        Language::Go => &[".Skip(", ".Skipf(", ".SkipNow(", "go:build ignore", "if false"],
        Language::Ruby => &[
            "skip",
            "pending",
            "xit",
            "xdescribe",
            "xcontext",
            "xspecify",
            "fit \"",
            "fdescribe",
            "fcontext",
            ":focus",
            "focus: true",
            "if false",
        ],
        Language::Shell => &["skip", "set +e", "if false"],
        Language::Java => &[
            "@Disabled",
            "@Ignore",
            "[Ignore",
            "Skip =",
            "enabled = false",
            "assumeTrue",
            "assumeFalse",
            "markTestSkipped",
            "GTEST_SKIP",
            "XCTSkip",
            "if (false)",
        ],
    }
}

fn marks_in(statement: &Statement, language: Language) -> Vec<&'static str> {
    let code = &statement.code;
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |(at, mark): (usize, &str)| {
        let (before, after) = (&code[..at], &code[at + mark.len()..]);
        let runs_in = mark.starts_with(is_in_word) && before.ends_with(is_in_word);
        let runs_on = mark.ends_with(is_in_word) && after.starts_with(is_in_word);
        // These are everyday words, except as a command or an option.
        let is_everyday = matches!(mark, "skip" | "pending")
            && (!before.is_empty() || after.starts_with(" ="))
            && !before.ends_with(", ")
            && !before.ends_with(", :");
        !runs_in && !runs_on && !is_everyday
    };
    let known = known_marks(language).iter().copied();
    known.filter(|mark| code.match_indices(mark).any(stands_alone)).collect()
}

/// Whether it ends the whole process as if all were well, and so every later test too.
fn is_halt(code: &str) -> bool {
    const HALTS: [&str; 6] =
        ["process.exit", "sys.exit", "os._exit", "os.Exit", "process::exit", "raiseSystemExit"];
    let essence = essence(code);
    let call = essence.strip_suffix('0').unwrap_or(&essence);
    HALTS.iter().any(|halt| call.ends_with(halt))
}

fn is_exit(code: &str) -> bool {
    const EXITS: [&str; 7] =
        ["exit", "exit0", "return", "return0", "returnOk", "returnNone", "returndone"];
    if code.strip_prefix("return ").is_some_and(is_idle_method) {
        return true;
    }
    let last_command = code.rsplit("|| ").next().unwrap_or(code);
    EXITS.contains(&essence(last_command.trim_start_matches("then ")).as_str())
}

/// The `b` of a statement that opens with `a.b(`.
fn method(code: &str) -> Option<&str> {
    let (object, method) = code.trim_start().split_once('(')?.0.split_once('.')?;
    (words(object) == [object]).then_some(method)
}

/// Of the object that tape, tap, AVA and QUnit hand to a test, under any name.
fn is_asserting_method(code: &str) -> bool {
    const METHODS: &str = "ok notOk true false truthy falsy is not equal equals notEqual same \
        notSame strictSame strictEqual notStrictEqual deepEqual deepEquals notDeepEqual \
        deepStrictEqual looseEqual deepLooseEqual throws doesNotThrow notThrows rejects ifError fail";
    method(code).is_some_and(|method| METHODS.split(' ').any(|known| known == method))
}

/// Those of that object's methods that cannot fail.
fn is_idle_method(code: &str) -> bool {
    matches!(method(code), Some("end" | "pass" | "skip" | "comment" | "plan"))
}

fn is_check(code: &str, language: Language) -> bool {
    const ALWAYS_TRUE: [&str; 8] = [
        "assertTrue",
        "assert1",
        "asserttrue",
        "assert!true",
        "assertTruetrue",
        "assert.oktrue",
        "self.assertTrueTrue",
        "expecttrue.toBetrue",
    ];
    if language == Language::Shell {
        return is_shell_check(code);
    }
    if language == Language::JavaScript && (is_asserting_method(code) || is_idle_method(code)) {
        return is_asserting_method(code) && !ALWAYS_TRUE.contains(&essence(code).as_str());
    }
    let words = words(code);
    let is_import = matches!(words.first(), Some(&("import" | "from" | "use" | "using")))
        || code.contains("require(\"");
    if is_import || ALWAYS_TRUE.contains(&essence(code).as_str()) {
        return false;
    }
    let asserts = |word: &&str| {
        let word = word.to_lowercase();
        ["assert", "xctassert", "refute", "expect_", "must_"].iter().any(|it| word.starts_with(it))
    };
    let others: &[&str] = match language {
        Language::Python => &["pytest.raises", "pytest.warns", "self.fail("],
        Language::JavaScript => &["expect(", ".should", "t.is(", "t.equal(", "t.deepEqual("],
        Language::Go => &["t.Error", "t.Fatal", "t.Fail", "require."],
        Language::Ruby => &["expect(", "expect {", ".should", "is_expected"],
        Language::Java => &["verify(", "fail(", "REQUIRE(", "CHECK("],
        Language::Rust | Language::Shell => &[],
    };
    // Without this line, none of that module's tests is compiled.
    let names_a_module =
        language == Language::Rust && words.contains(&"mod") && code.ends_with(';');
    names_a_module || words.iter().any(asserts) || others.iter().any(|it| code.contains(it))
}

/// Any command can fail a script, so each counts but those that only prepare or tell.
fn is_shell_check(code: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["if", "elif", "then", "else", "do", "!", "{", "(", "while"];
    const IDLE: [&str; 24] = [
        "true", ":", "echo", "printf", "cd", "mkdir", "rm", "cp", "touch", "export", "local",
        "trap", "sleep", "source", ".", "fi", "done", "esac", "for", "case", "}", ")", "return",
        "exit",
    ];
    let code = code.trim_end_matches([';', '&', ' ']);
    if ["|| true", "|| :", "|| exit 0"].iter().any(|excuse| code.ends_with(excuse)) {
        return false;
    }
    let mut words = code.split(' ').skip_while(|word| KEYWORDS.contains(word));
    match words.next() {
        None | Some("") => false,
        Some("set") => words.any(|options| options.starts_with('-') && options.contains('e')),
        Some("exit" | "return") => words.next().is_some_and(|code| code != "0"),
        Some(command) => {
            let is_idle =
                IDLE.contains(&command) || command.contains('=') || command.ends_with("()");
            !is_idle || code.contains(" | ")
        }
    }
}
