//! Where a Python project lists what its tests need.
//!
//! The lists that are named for tests are taken. One for development holds much else, so it is
//! taken only where there are none of those, or where it alone has pytest.

use toml::{Table, Value};

use super::{Folder, at};

const FOR_TESTS: [&str; 3] = ["test", "tests", "testing"];
const FOR_DEVELOPMENT: [&str; 3] = ["dev", "develop", "development"];

pub enum Source {
    Extra(&'static str),
    /// Under `[dependency-groups]`.
    Group(&'static str),
    PoetryGroup(&'static str),
    File(String),
}

struct List {
    source: Source,
    has_pytest: bool,
}

impl List {
    fn new(source: Source, requirements: &str) -> List {
        List { source, has_pytest: names_pytest(requirements) }
    }
}

pub struct Needs {
    pub sources: Vec<Source>,
    /// Whether these sources, or the project's own dependencies, bring pytest.
    pub has_pytest: bool,
}

impl Needs {
    /// For a tool that reads nothing else.
    pub fn in_pyproject(pyproject: &Table) -> Needs {
        let mut needs = Needs::chosen(|name| lists_in_pyproject(pyproject, name));
        let always_installed: [&[&str]; 4] = [
            &["project", "dependencies"],
            &["tool", "uv", "dev-dependencies"],
            &["tool", "poetry", "dependencies"],
            &["tool", "poetry", "dev-dependencies"],
        ];
        let mut lists = always_installed.iter().filter_map(|keys| at(pyproject, keys));
        needs.has_pytest |= lists.any(|list| names_pytest(&list.to_string()));
        needs
    }

    /// For pip. Only a package has extras.
    pub fn anywhere(folder: Folder, pyproject: &Table, is_package: bool) -> Needs {
        let mut needs = Needs::chosen(|name| {
            let mut lists = lists_in_pyproject(pyproject, name);
            lists.extend(extra_of_setuptools(folder, name));
            lists.retain(|list| is_package || !matches!(list.source, Source::Extra(_)));
            lists.extend(requirements_files(folder, name));
            lists
        });
        if let Some(requirements) = folder.read("requirements.txt") {
            needs.sources.insert(0, Source::File("requirements.txt".into()));
            needs.has_pytest |= names_pytest(requirements);
        }
        needs
    }

    fn chosen(lists_named: impl Fn(&'static str) -> Vec<List>) -> Needs {
        let have_pytest = |lists: &[List]| lists.iter().any(|list| list.has_pytest);
        let mut lists: Vec<List> = FOR_TESTS.into_iter().flat_map(&lists_named).collect();
        let others: Vec<List> = FOR_DEVELOPMENT.into_iter().flat_map(&lists_named).collect();
        if lists.is_empty() || (!have_pytest(&lists) && have_pytest(&others)) {
            lists.extend(others);
        }
        Needs {
            has_pytest: have_pytest(&lists),
            sources: lists.into_iter().map(|list| list.source).collect(),
        }
    }
}

/// A plugin, such as pytest-cov, brings it too.
fn names_pytest(requirements: &str) -> bool {
    let mut lines = requirements.lines().filter_map(|line| line.split('#').next());
    lines.any(|line| line.contains("pytest"))
}

fn lists_in_pyproject(pyproject: &Table, name: &'static str) -> Vec<List> {
    let places: [(Source, &[&str]); 4] = [
        (Source::Extra(name), &["project", "optional-dependencies", name]),
        (Source::Extra(name), &["tool", "poetry", "extras", name]),
        (Source::Group(name), &["dependency-groups", name]),
        (Source::PoetryGroup(name), &["tool", "poetry", "group", name]),
    ];
    let mut lists = Vec::new();
    for (source, keys) in places {
        if let Some(requirements) = at(pyproject, keys).map(Value::to_string) {
            lists.push(List::new(source, &requirements));
        }
    }
    lists
}

fn extra_of_setuptools(folder: Folder, name: &'static str) -> Option<List> {
    let in_cfg = folder.read("setup.cfg").and_then(|text| extra_in_cfg(text, name));
    let requirements = in_cfg.or_else(|| extra_in_script(folder.read("setup.py")?, name))?;
    Some(List::new(Source::Extra(name), &requirements))
}

fn extra_in_cfg(text: &str, name: &str) -> Option<String> {
    let (_, rest) = text.split_once("[options.extras_require]")?;
    let section = rest.lines().take_while(|line| !line.starts_with('['));
    let is_its_key =
        |line: &str| line.split_once('=').is_some_and(|(key, _)| key.trim_end() == name);
    let mut lines = section.skip_while(|line| !is_its_key(line));
    let mut value = vec![lines.next()?];
    value.extend(lines.take_while(|line| line.starts_with([' ', '\t'])));
    Some(value.join("\n"))
}

/// `setup.py` is a program, and is not run, so this finds only an extra that is written out.
fn extra_in_script(text: &str, name: &str) -> Option<String> {
    let (_, extras) = text.split_once("extras_require")?;
    let extras = extras.replace('"', "'");
    let (_, value) = extras.split_once(&format!("'{name}':"))?;
    value.split(']').next().map(String::from)
}

fn requirements_files(folder: Folder, name: &str) -> Vec<List> {
    let paths = [
        format!("requirements-{name}.txt"),
        format!("requirements_{name}.txt"),
        format!("requirements.{name}.txt"),
        format!("requirements/{name}.txt"),
        format!("{name}-requirements.txt"),
        format!("{name}_requirements.txt"),
        format!("{name}/requirements.txt"),
    ];
    let mut lists = Vec::new();
    for path in paths {
        if let Some(requirements) = folder.read(&path) {
            lists.push(List::new(Source::File(path), requirements));
        }
    }
    lists
}
