//! JavaScript: npm, pnpm, yarn and bun.

use serde_json::Value;

use super::{Folder, Recipe, Toolchain};

pub const TOOLCHAIN: Toolchain = Toolchain {
    marks: &[
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
        "bun.lockb",
    ],
    recipe,
};

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    YarnBerry,
    Bun,
}

impl Manager {
    /// The one that `package.json` names, else the one whose lock file is there. Beside another,
    /// npm's is most often a leftover.
    fn of(folder: Folder, package: &Value) -> Manager {
        let named = package["packageManager"].as_str().and_then(|text| text.split_once('@'));
        match named {
            Some(("npm", _)) => Manager::Npm,
            Some(("pnpm", _)) => Manager::Pnpm,
            Some(("bun", _)) => Manager::Bun,
            Some(("yarn", version)) if version.starts_with("1.") => Manager::YarnClassic,
            Some(("yarn", _)) => Manager::YarnBerry,
            _ if Manager::Pnpm.is_locked(folder) => Manager::Pnpm,
            _ if Manager::Bun.is_locked(folder) => Manager::Bun,
            _ => match folder.read("yarn.lock") {
                Some(lock) if lock.contains("__metadata:") => Manager::YarnBerry,
                Some(_) => Manager::YarnClassic,
                None => Manager::Npm,
            },
        }
    }

    fn is_locked(self, folder: Folder) -> bool {
        match self {
            Manager::Npm => folder.has("package-lock.json") || folder.has("npm-shrinkwrap.json"),
            Manager::Pnpm => folder.has("pnpm-lock.yaml"),
            Manager::YarnClassic | Manager::YarnBerry => folder.has("yarn.lock"),
            Manager::Bun => folder.has("bun.lock") || folder.has("bun.lockb"),
        }
    }

    fn program(self) -> &'static str {
        match self {
            Manager::Npm => "npm",
            Manager::Pnpm => "pnpm",
            Manager::YarnClassic | Manager::YarnBerry => "yarn",
            Manager::Bun => "bun",
        }
    }

    fn install_as_locked(self) -> &'static str {
        match self {
            Manager::Npm => "npm ci",
            Manager::Pnpm => "pnpm install --frozen-lockfile",
            Manager::YarnClassic => "yarn install --frozen-lockfile",
            Manager::YarnBerry => "yarn install --immutable",
            Manager::Bun => "bun install --frozen-lockfile",
        }
    }

    fn install_unlocked(self) -> &'static str {
        match self {
            Manager::Npm => "npm install --no-package-lock",
            Manager::Pnpm => "pnpm install --no-lockfile",
            Manager::YarnClassic => "yarn install --no-lockfile",
            // It runs nothing without a lock file, so it has no way to leave one out.
            Manager::YarnBerry => "yarn install",
            Manager::Bun => "bun install --no-save",
        }
    }

    fn test(self) -> String {
        match self {
            // `bun test` is bun's own runner, whatever the script says.
            Manager::Bun => "bun run test".into(),
            _ => format!("{} test", self.program()),
        }
    }
}

fn recipe(folder: Folder) -> Option<Recipe> {
    let path = folder.path_of("package.json");
    let package: Value = match serde_json::from_str(folder.read("package.json")?) {
        Ok(package) => package,
        Err(error) => {
            let note = format!("{path} is not JSON ({error}), so nothing is proposed for it");
            return Some(Recipe { note: Some(note), ..Recipe::default() });
        }
    };
    let manager = Manager::of(folder, &package);
    let mut recipe = Recipe { program: manager.program(), ..Recipe::default() };
    if manager.is_locked(folder) {
        recipe.steps.push(manager.install_as_locked().into());
    } else if has_dependencies(&package) {
        recipe.steps.push(manager.install_unlocked().into());
    }
    // Berry makes no node_modules unless it is told to.
    if !recipe.steps.is_empty() && manager != Manager::YarnBerry {
        recipe.outputs.push("node_modules");
    }

    match test_script(&package) {
        Some(script) if watches(script) => {
            recipe.note = Some(format!("the test script of {path} never ends, so it is no gate"));
        }
        Some(script) if watches_outside_ci(script) => {
            recipe.gate = Some(format!("CI=true {}", manager.test()));
        }
        Some(_) => recipe.gate = Some(manager.test()),
        None if manager == Manager::Bun && has_test_files(folder) => {
            recipe.gate = Some("bun test".into());
        }
        None => {}
    }
    Some(recipe)
}

fn has_dependencies(package: &Value) -> bool {
    let keys = ["dependencies", "devDependencies", "optionalDependencies", "workspaces"];
    keys.iter().any(|key| !package[key].is_null())
}

/// `None` too for the script that `npm init` writes, and for any other that only says something.
fn test_script(package: &Value) -> Option<&str> {
    let script = package["scripts"]["test"].as_str()?;
    let mut programs = script.split(['&', ';', '|']).filter_map(|it| it.split_whitespace().next());
    let does_something = programs.any(|program| !["echo", "exit", "true"].contains(&program));
    does_something.then_some(script)
}

fn watches(script: &str) -> bool {
    script.split_whitespace().any(|word| ["--watch", "--watchAll"].contains(&word))
}

fn watches_outside_ci(script: &str) -> bool {
    ["react-scripts test", "craco test", "react-app-rewired test"]
        .iter()
        .any(|it| script.contains(it))
}

fn has_test_files(folder: Folder) -> bool {
    folder.files().any(|path| path.contains(".test.") || path.contains(".spec."))
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;

    const PACKAGE: (&str, &str) =
        ("package.json", r#"{"scripts": {"test": "tape"}, "devDependencies": {"tape": "5"}}"#);

    fn gates_for(script: &str) -> Vec<String> {
        let package = serde_json::json!({"scripts": {"test": script}}).to_string();
        commands(&[("package.json", &package)]).1
    }

    #[test]
    fn the_lock_file_chooses_the_manager() {
        for (lock, step, gate) in [
            (("package-lock.json", ""), "npm ci", "npm test"),
            (("pnpm-lock.yaml", ""), "pnpm install --frozen-lockfile", "pnpm test"),
            (("yarn.lock", "# v1"), "yarn install --frozen-lockfile", "yarn test"),
            (("yarn.lock", "__metadata:"), "yarn install --immutable", "yarn test"),
            (("bun.lock", ""), "bun install --frozen-lockfile", "bun run test"),
            (("README.md", ""), "npm install --no-package-lock", "npm test"),
        ] {
            assert_eq!(commands(&[PACKAGE, lock]), (vec![step.into()], vec![gate.into()]));
        }
    }

    #[test]
    fn the_manager_that_is_named_wins_over_a_stray_lock_file() {
        let package = ("package.json", r#"{"packageManager": "npm@10.1.0"}"#);
        assert_eq!(
            commands(&[package, ("yarn.lock", ""), ("package-lock.json", "")]).0,
            ["npm ci"]
        );
    }

    #[test]
    fn a_script_that_tests_nothing_or_never_ends_is_no_gate() {
        for script in [r#"echo "Error: no test specified" && exit 1"#, "", "jest --watch"] {
            assert!(gates_for(script).is_empty(), "{script}");
        }
        assert_eq!(gates_for("echo testing && jest --watchAll=false"), ["npm test"]);
        assert_eq!(gates_for("react-scripts test"), ["CI=true npm test"]);
    }

    #[test]
    fn a_broken_manifest_is_named() {
        let proposal = proposal(&[("package.json", "{")]);
        assert!(proposal.is_empty() && proposal.notes[0].starts_with("package.json is not JSON"));
    }
}
