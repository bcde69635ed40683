//! Python: uv, poetry and pip. Each worktree gets a virtualenv of its own, in `.venv`.

mod needs;

use toml::{Table, Value};

use self::needs::{Needs, Source};
use super::folder::file_name;
use super::{Folder, Recipe, Toolchain};
use crate::model::text;

pub const TOOLCHAIN: Toolchain =
    Toolchain { marks: &["uv.lock", "poetry.lock", "pyproject.toml", "requirements.txt"], recipe };

const PIP: &str = ".venv/bin/python -m pip install";
/// Tests often start the project's own scripts, which must then be on the `PATH`.
const ACTIVATE: &str = ". .venv/bin/activate";
/// The first that knows `--group`.
const PIP_WITH_GROUPS: &str = "'pip>=25.1'";

/// What runs the tests.
#[derive(Clone, Copy, PartialEq)]
enum Runner {
    Pytest,
    /// It runs the tests of `unittest` too, and finds them wherever they are.
    UndeclaredPytest,
    Django,
}

impl Runner {
    /// `None` if there are no tests.
    fn of(folder: Folder, needs: &Needs) -> Option<Runner> {
        if !folder.files().any(is_test_file) {
            None
        } else if needs.has_pytest {
            Some(Runner::Pytest)
        } else if folder.has("manage.py") {
            Some(Runner::Django)
        } else {
            Some(Runner::UndeclaredPytest)
        }
    }

    fn command(self) -> &'static str {
        match self {
            Runner::Pytest | Runner::UndeclaredPytest => "python -m pytest",
            Runner::Django => "python manage.py test",
        }
    }
}

fn is_test_file(path: &str) -> bool {
    let Some(stem) = file_name(path).strip_suffix(".py") else { return false };
    stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests"
}

/// The value under these keys, one within the other.
fn at<'a>(pyproject: &'a Table, keys: &[&str]) -> Option<&'a Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter().try_fold(pyproject.get(*first)?, |value, key| value.get(key))
}

fn recipe(folder: Folder) -> Option<Recipe> {
    let Ok(pyproject) = folder.read("pyproject.toml").unwrap_or_default().parse::<Table>() else {
        let path = folder.path_of("pyproject.toml");
        let note = format!("{path} is not TOML, so nothing is proposed for it");
        return Some(Recipe { note: Some(note), ..Recipe::default() });
    };
    let is_poetrys = folder.has("poetry.lock") || at(&pyproject, &["tool", "poetry"]).is_some();
    let mut recipe = if folder.has("uv.lock") {
        uv(folder, &pyproject)
    } else if is_poetrys {
        poetry(folder, &pyproject)
    } else {
        pip(folder, &pyproject)?
    };
    recipe.outputs.push(".venv");
    if is_built_by_setuptools(folder, &pyproject) {
        recipe.outputs.push("*.egg-info");
    }
    Some(recipe)
}

fn is_package(folder: Folder, pyproject: &Table) -> bool {
    let has_backend = pyproject.contains_key("build-system");
    // With no backend, and its needs listed elsewhere, it is a program that is run in place.
    let is_run_in_place = !has_backend && folder.has("requirements.txt");
    let is_described =
        pyproject.contains_key("project") || (has_backend && folder.has("setup.cfg"));
    folder.has("setup.py") || (is_described && !is_run_in_place)
}

fn is_built_by_setuptools(folder: Folder, pyproject: &Table) -> bool {
    let backend = at(pyproject, &["build-system", "build-backend"]).and_then(Value::as_str);
    is_package(folder, pyproject) && backend.is_none_or(|name| name.starts_with("setuptools"))
}

fn uv(folder: Folder, pyproject: &Table) -> Recipe {
    let needs = Needs::in_pyproject(pyproject);
    let mut options = String::from("--frozen");
    if at(pyproject, &["tool", "uv", "workspace"]).is_some() {
        options += " --all-packages";
    }
    for source in &needs.sources {
        match source {
            Source::Extra(name) => options += &format!(" --extra {name}"),
            Source::Group(name) => options += &format!(" --group {name}"),
            Source::PoetryGroup(_) | Source::File(_) => {}
        }
    }
    let gate = Runner::of(folder, &needs).map(|runner| {
        let with = if runner == Runner::UndeclaredPytest { " --with pytest" } else { "" };
        format!("uv run {options}{with} {}", runner.command())
    });
    Recipe { program: "uv", steps: vec![format!("uv sync {options}")], gate, ..Recipe::default() }
}

fn poetry(folder: Folder, pyproject: &Table) -> Recipe {
    let needs = Needs::in_pyproject(pyproject);
    // Poetry would install into a virtualenv that is active, which is the user's own.
    let mut install =
        String::from("env -u VIRTUAL_ENV POETRY_VIRTUALENVS_IN_PROJECT=true poetry install -n");
    if is_poetry_program(folder, pyproject) {
        install += " --no-root";
    }
    for source in &needs.sources {
        match source {
            Source::Extra(name) => install += &format!(" --extras {name}"),
            Source::PoetryGroup(name) => install += &format!(" --with {name}"),
            Source::Group(_) | Source::File(_) => {}
        }
    }
    let mut steps = vec![install];
    if !folder.has("poetry.lock") {
        steps.push("rm -f poetry.lock".into());
    }
    let runner = Runner::of(folder, &needs);
    if runner == Some(Runner::UndeclaredPytest) {
        steps.push(format!("{PIP} pytest"));
    }
    Recipe { program: "poetry", steps, gate: runner.map(gate_in_venv), ..Recipe::default() }
}

/// Whether poetry would look in vain for a package of the project's name, and fail.
fn is_poetry_program(folder: Folder, pyproject: &Table) -> bool {
    let name = at(pyproject, &["project", "name"]).or(at(pyproject, &["tool", "poetry", "name"]));
    let Some(name) = name.and_then(Value::as_str) else { return false };
    let module = name.to_lowercase().replace(['-', '.'], "_");
    let is_in_module = |path: &str| {
        let path = path.strip_prefix("src/").unwrap_or(path);
        path.split(['/', '.']).next() == Some(&module)
    };
    at(pyproject, &["tool", "poetry", "packages"]).is_none() && !folder.files().any(is_in_module)
}

fn pip(folder: Folder, pyproject: &Table) -> Option<Recipe> {
    let is_package = is_package(folder, pyproject);
    let needs = Needs::anywhere(folder, pyproject, is_package);
    if !is_package && needs.sources.is_empty() {
        return None;
    }
    let mut steps = vec!["python3 -m venv .venv".to_owned()];
    let mut extras = Vec::new();
    let mut install = String::from(PIP);
    for source in &needs.sources {
        match source {
            Source::Extra(name) => extras.push(*name),
            Source::Group(name) => install += &format!(" --group {name}"),
            Source::File(path) => install += &format!(" -r {}", text::command_line(&[path])),
            Source::PoetryGroup(_) => {}
        }
    }
    if needs.sources.iter().any(|source| matches!(source, Source::Group(_))) {
        steps.push(format!("{PIP} {PIP_WITH_GROUPS}"));
    }
    let runner = Runner::of(folder, &needs);
    let lacks_pytest = runner == Some(Runner::UndeclaredPytest);
    let mut others = Vec::new();
    if lacks_pytest {
        others.push("pytest".to_owned());
    }
    if is_package && extras.is_empty() {
        others.push("-e .".into());
    } else if is_package {
        others.push(format!("-e '.[{}]'", extras.join(",")));
    }
    // One hash in a list makes pip ask for the hashes of all that it installs with that list.
    if install != PIP {
        steps.push(install);
    }
    if !others.is_empty() {
        steps.push(format!("{PIP} {}", others.join(" ")));
    }
    Some(Recipe { program: "python3", steps, gate: runner.map(gate_in_venv), ..Recipe::default() })
}

fn gate_in_venv(runner: Runner) -> String {
    format!("{ACTIVATE} && {}", runner.command())
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    const TEST: (&str, &str) = ("tests/test_it.py", "");

    /// What pip is asked for after the virtualenv is made.
    fn installs(files: &[(&str, &str)]) -> Vec<String> {
        let (steps, gates) = commands(&[files, &[TEST]].concat());
        assert_eq!(steps[0], "python3 -m venv .venv");
        assert_eq!(gates, [". .venv/bin/activate && python -m pytest"]);
        steps[1..].iter().map(|step| step.strip_prefix(PIP).unwrap().trim().into()).collect()
    }

    #[test]
    fn pip_takes_what_tests_need_from_extras_groups_or_files() {
        let extras = "[project.optional-dependencies]\ntest = ['pytest']\ndev = ['ruff']";
        assert_eq!(installs(&[("pyproject.toml", extras)]), ["-e '.[test]'"]);
        let groups = "[project]\n[dependency-groups]\ndev = ['pytest>=8']";
        assert_eq!(
            installs(&[("pyproject.toml", groups)]),
            [PIP_WITH_GROUPS, "--group dev", "-e ."]
        );
        let files = [("requirements.txt", "flask"), ("requirements/dev.txt", "pytest==8")];
        assert_eq!(installs(&files), ["-r requirements.txt -r requirements/dev.txt"]);
        let cfg =
            "[options.extras_require]\ndocs = sphinx\ntesting =\n    pytest\n[flake8]\ntest = 1";
        assert_eq!(installs(&[("setup.py", ""), ("setup.cfg", cfg)]), ["-e '.[testing]'"]);
        let setup = "setup(extras_require={'tests': ['pytest']})";
        assert_eq!(installs(&[("setup.py", setup)]), ["-e '.[tests]'"]);
    }

    #[test]
    fn pytest_is_added_where_nothing_declares_it() {
        assert_eq!(installs(&[("setup.py", "")]), ["pytest -e ."]);
    }

    #[test]
    fn uv_runs_the_tests_with_what_it_synced() {
        let groups = "[project]\n[dependency-groups]\ntests = ['pytest']\ndev = ['ruff']";
        let (steps, gates) = commands(&[("pyproject.toml", groups), ("uv.lock", ""), TEST]);
        assert_eq!(steps, ["uv sync --frozen --group tests"]);
        assert_eq!(gates, ["uv run --frozen --group tests python -m pytest"]);
    }

    #[test]
    fn poetry_installs_the_project_only_if_it_is_a_package() {
        let project = "[tool.poetry]\nname = 'My-App'\ngroup.test.dependencies.pytest = '*'";
        let mut files = vec![("pyproject.toml", project), ("poetry.lock", ""), TEST];
        assert!(commands(&files).0[0].ends_with("poetry install -n --no-root --with test"));
        files.push(("src/my_app/__init__.py", ""));
        assert!(commands(&files).0[0].ends_with("poetry install -n --with test"));
    }

    #[test]
    fn there_is_no_gate_without_tests_and_no_project_in_a_linters_settings() {
        assert!(commands(&[("requirements.txt", "pytest")]).1.is_empty());
        assert!(proposal(&[("pyproject.toml", "[tool.ruff]"), TEST]).is_empty());
        let django = [("requirements.txt", ""), ("manage.py", ""), ("shop/tests.py", "")];
        assert!(commands(&django).1[0].ends_with("python manage.py test"));
    }
}
