//! Cargo and Go. Each keeps its downloads outside the worktree, and builds when it tests.

use super::{Folder, Recipe, Toolchain};

pub const CARGO: Toolchain = Toolchain { marks: &["Cargo.toml"], recipe: cargo };
pub const GO: Toolchain = Toolchain { marks: &["go.mod"], recipe: go };

fn cargo(folder: Folder) -> Option<Recipe> {
    let manifest = folder.read("Cargo.toml")?;
    let is_workspace = manifest.lines().any(|line| line.trim_start().starts_with("[workspace"));
    let gate = if is_workspace { "cargo test --workspace" } else { "cargo test" };
    let mut recipe = Recipe {
        program: "cargo",
        outputs: vec!["target"],
        gate: Some(gate.into()),
        ..Recipe::default()
    };
    // With no lock file, a fetch would write one.
    if folder.has("Cargo.lock") {
        recipe.steps.push("cargo fetch --locked".into());
    } else if !folder.ignores("Cargo.lock") {
        let lock = folder.path_of("Cargo.lock");
        let note = format!("commit or ignore {lock}, or it will be delivered as an agent's work");
        recipe.note = Some(note);
    }
    Some(recipe)
}

fn go(folder: Folder) -> Option<Recipe> {
    if !folder.has("go.mod") {
        return None;
    }
    let gate = Some("go test ./...".into());
    let mut recipe = Recipe { program: "go", gate, ..Recipe::default() };
    if !folder.has("vendor/modules.txt") {
        recipe.steps.push("go mod download".into());
    }
    Some(recipe)
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;

    #[test]
    fn a_crate_is_fetched_only_by_its_lock_file_and_a_workspace_is_tested_whole() {
        assert_eq!(commands(&[("Cargo.toml", "[package]")]), (vec![], vec!["cargo test".into()]));
        let (steps, gates) = commands(&[("Cargo.toml", "[workspace]"), ("Cargo.lock", "")]);
        assert_eq!(steps, ["cargo fetch --locked"]);
        assert_eq!(gates, ["cargo test --workspace"]);
    }

    #[test]
    fn a_lock_file_that_would_pass_for_work_is_named() {
        assert!(proposal(&[("Cargo.toml", "")]).notes[0].contains("Cargo.lock"));
        assert!(
            proposal(&[("Cargo.toml", ""), (".gitignore", "target\nCargo.lock")]).notes.is_empty()
        );
    }

    #[test]
    fn vendored_modules_are_not_downloaded() {
        assert!(commands(&[("go.mod", ""), ("vendor/modules.txt", "")]).0.is_empty());
    }
}
