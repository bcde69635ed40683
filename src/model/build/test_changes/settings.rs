//! Telling, as far as words can, whether a change to a project's settings has fewer tests run.

use serde_json::Value;

use crate::model::text;

const MAKEFILES: [&str; 5] = ["Makefile", "makefile", "GNUmakefile", "justfile", "Justfile"];
/// Each also stands for the names that begin with it.
const OTHER_FILES: [&str; 14] = [
    "package.json",
    "pytest.ini",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "conftest.py",
    "Cargo.toml",
    "pom.xml",
    "build.gradle",
    ".rspec",
    ".mocharc",
    "jest.config.",
    "vitest.config.",
    "playwright.config.",
];
/// In any of those files, these leave tests out.
const EXCLUSIONS: [&str; 15] = [
    "--deselect",
    "collect_ignore",
    "pytest_ignore_collect",
    "pytest_collection_modifyitems",
    "norecursedirs",
    "testPathIgnorePatterns",
    "testNamePattern",
    "testIgnore",
    "passWithNoTests",
    "--exclude-pattern",
    "test = false",
    "tests = false",
    "<skipTests>true",
    "maven.test.skip",
    "excludeTestsMatching",
];
/// These do so only among the arguments of a test runner.
const FILTERS: [&str; 19] = [
    "-k",
    "-m",
    "-t",
    "-g",
    "-run",
    "-skip",
    "-short",
    "--skip",
    "--ignore",
    "--ignore-glob",
    "--exclude",
    "--grep",
    "--tag",
    "--lib",
    "--no-run",
    "--co",
    "--collect-only",
    "--test-name-pattern",
    "--testPathPattern",
];

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn may_choose_tests(path: &str) -> bool {
    let name = name_of(path);
    MAKEFILES.contains(&name) || OTHER_FILES.iter().any(|start| name.starts_with(start))
}

/// A clause for each way in which `after` runs less than `before`. `moves` has the old and the new
/// path of each file that the change moves.
pub fn narrowings(path: &str, before: &str, after: &str, moves: &[(&str, &str)]) -> Vec<String> {
    let mut found = Vec::new();
    // A new package had no tests to lose.
    if before.is_empty() && matches!(name_of(path), "package.json" | "Cargo.toml") {
        return found;
    }
    let earlier = exclusions(path, before);
    for exclusion in exclusions(path, after) {
        if !exclusion.iter().all(|word| earlier.iter().flatten().any(|known| known == word)) {
            found.push(format!("it leaves tests out with `{}`", text::gist(&exclusion.join(" "))));
        }
    }
    let now = test_commands(path, after);
    let mut commands = test_commands(path, before);
    // Without settings pytest looked everywhere, which as a rule comes to its usual folder.
    let is_usual =
        |it: &String| matches!(it.trim_end_matches('/'), "pytest ./tests" | "pytest ./test");
    let gains_paths = after.contains("testpaths") && !now.is_empty();
    if commands.is_empty() && gains_paths && !now.iter().any(is_usual) {
        commands.push("pytest".into());
    }
    let folder = &path[..path.len() - name_of(path).len()];
    let moves = moves
        .iter()
        .filter_map(|(from, to)| from.strip_prefix(folder).zip(to.strip_prefix(folder)));
    let moves: Vec<(&str, &str)> = moves.collect();
    for old in commands {
        if !now.iter().any(|new| runs_as_much(new, &old, &moves)) {
            found.push(format!("its tests no longer run as `{}`", text::gist(&old)));
        }
    }
    found
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"',=[]".contains(c)).filter(|it| !it.is_empty())
}

/// Its lines without comments, each with those that go on with it.
fn entries(content: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in content.lines().filter(|line| !line.trim_start().starts_with(['#', '/'])) {
        let is_under_key = line.starts_with(' ') && line.trim_start().starts_with('-');
        match entries.last_mut() {
            Some(last) if is_under_key || is_unfinished(last) => *last += line,
            _ => entries.push(line.into()),
        }
    }
    entries
}

fn is_unfinished(entry: &str) -> bool {
    entry.ends_with('\\') || entry.matches('[').count() > entry.matches(']').count()
}

/// The words of each entry that leaves tests out, from the one that says so, without other options.
fn exclusions(path: &str, content: &str) -> Vec<Vec<String>> {
    let is_runners_own = name_of(path).contains(".config.") || name_of(path).starts_with('.');
    let mut found = Vec::new();
    for entry in entries(content) {
        // The `-m` of `python -m pytest` is not the runner's.
        let arguments = entry.split_once("pytest ").filter(|_| name_of(path) == "tox.ini");
        let entry = arguments.map_or(&*entry, |(_, arguments)| arguments);
        let is_arguments =
            arguments.is_some() || entry.trim_start().starts_with("addopts") || is_runners_own;
        let excludes = |word: &str| {
            EXCLUSIONS.iter().any(|exclusion| word.contains(exclusion))
                || (is_arguments && (FILTERS.contains(&word) || word == "exclude:"))
        };
        let is_whole_setting = EXCLUSIONS.iter().any(|it| it.contains(' ') && entry.contains(it));
        let rest = words(entry).skip_while(|word| !is_whole_setting && !excludes(word));
        let rest = rest.filter(|word| !word.starts_with('-') || excludes(word));
        found.push(rest.map(String::from).collect::<Vec<_>>());
    }
    found.retain(|words| !words.is_empty());
    found
}

/// Each command that its test script or target runs, or the folders that pytest is to look in.
fn test_commands(path: &str, content: &str) -> Vec<String> {
    let scripts: Vec<String> = match name_of(path) {
        "package.json" => {
            let package: Value = serde_json::from_str(content).unwrap_or_default();
            let scripts = package["scripts"].as_object().into_iter().flatten();
            let tests = scripts.filter(|(name, _)| name.split(':').next() == Some("test"));
            let scripts = tests.filter_map(|(_, script)| script.as_str());
            scripts.filter(|it| !it.contains("no test specified")).map(String::from).collect()
        }
        name if MAKEFILES.contains(&name) => recipe_lines(content),
        _ => {
            let is_paths = |entry: &&String| entry.trim_start().starts_with("testpaths");
            let entries = entries(content);
            let paths = entries.iter().filter(is_paths).flat_map(|entry| words(entry).skip(1));
            let pytest = |path| format!("pytest ./{path}");
            let commands: Vec<String> = paths.map(pytest).collect();
            // With no such key it looks everywhere.
            let is_section = |line: &str| line.starts_with('[') && line.contains("pytest");
            let is_pytests = content.lines().any(is_section);
            if commands.is_empty() && is_pytests { vec!["pytest".into()] } else { commands }
        }
    };
    let commands =
        scripts.iter().flat_map(|script| script.split("&&").flat_map(|it| it.split(';')));
    let commands = commands.map(|command| command.trim().trim_start_matches('@'));
    commands.filter(|it| !it.is_empty() && !it.starts_with("echo ")).map(String::from).collect()
}

/// Of the targets `test` and `check`. What they depend on counts as a line too.
fn recipe_lines(makefile: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut is_in_target = false;
    for entry in entries(makefile).into_iter().filter(|entry| !entry.trim().is_empty()) {
        if !entry.starts_with(['\t', ' ']) {
            let (targets, needed) = entry.split_once(':').unwrap_or_default();
            is_in_target = words(targets).any(|name| matches!(name, "test" | "tests" | "check"));
            if is_in_target {
                let needed = needed.split('#').next().unwrap_or_default();
                lines.extend(words(needed).map(|target| format!("make {target}")));
            }
        } else if is_in_target {
            lines.push(entry.replace('\\', " "));
        }
    }
    lines
}

/// These run the command that follows them.
const WRAPPERS: [&str; 5] = ["nyc", "c8", "npx", "cross-env", "env"];
/// These run the files that they are given, so one does for another.
const FILE_RUNNERS: [&str; 3] = ["node", "tape", "tap"];

/// A test command, by what decides how much it runs.
#[derive(Default)]
struct Command<'a> {
    /// The program and its subcommands.
    verbs: Vec<&'a str>,
    paths: Vec<&'a str>,
    filters: Vec<&'a str>,
}

impl Command<'_> {
    fn read(text: &str) -> Command<'_> {
        let mut command = Command::default();
        let mut previous = "";
        let is_assignment = |word: &&str| word.contains('=') && !word.starts_with('-');
        let is_wrapped = text.split_whitespace().take(1).any(|word| WRAPPERS.contains(&word));
        let is_preamble = |word: &&str| {
            is_assignment(word) || WRAPPERS.contains(word) || (is_wrapped && word.starts_with('-'))
        };
        for word in text.split_whitespace().skip_while(is_preamble).flat_map(words) {
            let is_option = word.starts_with('-') && !previous.is_empty();
            if FILTERS.contains(&word) || FILTERS.contains(&previous) {
                command.filters.push(word);
            } else if previous.is_empty() && FILE_RUNNERS.contains(&word) {
                command.verbs.push(FILE_RUNNERS[0]);
            } else if (word.contains(['/', '.', '*']) || FILE_RUNNERS.contains(&previous))
                && !is_option
            {
                command.paths.push(word);
            } else if !is_option && !previous.starts_with('-') || previous.is_empty() {
                command.verbs.push(word);
            }
            previous = word;
        }
        command
    }
}

/// Whether Node takes both for the same file.
fn is_same_module(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|path| path.trim_start_matches("./").trim_end_matches(".js"));
    a == b
}

fn runs_as_much(new: &str, old: &str, moves: &[(&str, &str)]) -> bool {
    if FILE_RUNNERS.contains(&new) {
        return new == old;
    }
    let (new, old) = (Command::read(new), Command::read(old));
    let is_run = |path: &str| {
        new.paths.iter().any(|wider| {
            std::path::Path::new(path).starts_with(wider) || is_same_module(path, wider)
        })
    };
    let is_covered = |path: &&str| {
        is_run(path) || moves.iter().any(|(from, to)| is_same_module(path, from) && is_run(to))
    };
    let keeps_paths =
        new.paths.is_empty() || (!old.paths.is_empty() && old.paths.iter().all(is_covered));
    new.verbs == old.verbs && keeps_paths && new.filters.iter().all(|it| old.filters.contains(it))
}
