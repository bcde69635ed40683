//! The `post_create` steps and the gates that a repository's own files call for.
//!
//! A step must work in a fresh worktree, and must leave nothing there that git would take for an
//! agent's work. So no step writes a lock file, and none shares an install with the clone, whose
//! code the gates would then test in place of the worktree's.

mod compiled;
mod folder;
mod local_files;
mod make;
mod node;
mod python;

use std::fmt;

use serde::Serialize;

use self::folder::Folder;
pub use self::folder::{Tree, is_worth_reading};
pub use self::local_files::is_local_setting;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Run(String),
    Copy(String),
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Step::Run(line) => write!(f, "`{line}`"),
            Step::Copy(path) => write!(f, "a copy of {path}"),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Proposal {
    pub post_create: Vec<Step>,
    pub gates: Vec<String>,
    /// What the user should mend, and why something that one would expect is not proposed.
    pub notes: Vec<String>,
    /// What the steps and gates need on the `PATH`.
    #[serde(skip)]
    pub programs: Vec<&'static str>,
}

/// What one project needs, as commands for its own folder.
#[derive(Default)]
struct Recipe {
    program: &'static str,
    steps: Vec<String>,
    /// The folders that its steps and its gate make, as patterns of the shell.
    outputs: Vec<&'static str>,
    gate: Option<String>,
    note: Option<String>,
}

/// One language's way to install and test.
struct Toolchain {
    /// The files that mark a project of its own in a subfolder.
    marks: &'static [&'static str],
    /// `None` if the folder holds no such project.
    recipe: fn(Folder) -> Option<Recipe>,
}

const TOOLCHAINS: [Toolchain; 4] =
    [node::TOOLCHAIN, python::TOOLCHAIN, compiled::CARGO, compiled::GO];

/// `local_files` are the clone's ignored files that hold settings. They are copied first, since an
/// install may read them.
pub fn propose(tree: &Tree, local_files: &[String]) -> Proposal {
    let mut proposal = Proposal::default();
    proposal.post_create.extend(local_files.iter().cloned().map(Step::Copy));
    let top = tree.top();
    for toolchain in &TOOLCHAINS {
        // A project at the top, such as a workspace, looks after those below it.
        if let Some(recipe) = (toolchain.recipe)(top) {
            proposal.add(top, recipe);
            continue;
        }
        for folder in tree.subfolders_with(toolchain.marks) {
            if let Some(recipe) = (toolchain.recipe)(folder) {
                proposal.add(folder, recipe);
            }
        }
    }
    // Beside another gate, `make test` would mostly run the same tests again.
    if proposal.gates.is_empty()
        && let Some(recipe) = make::recipe(top)
    {
        proposal.add(top, recipe);
    }
    proposal
}

impl Proposal {
    pub fn is_empty(&self) -> bool {
        self.post_create.is_empty() && self.gates.is_empty()
    }

    fn add(&mut self, folder: Folder, recipe: Recipe) {
        let has_commands = !recipe.steps.is_empty() || recipe.gate.is_some();
        if has_commands && !self.programs.contains(&recipe.program) {
            self.programs.push(recipe.program);
        }
        for line in &recipe.steps {
            self.post_create.push(Step::Run(folder.command(line)));
        }
        for output in recipe.outputs.iter().filter(|output| !folder.ignores(output)) {
            self.post_create.push(Step::Run(folder.command(&hiding(output))));
            let rules = folder.path_of(".gitignore");
            self.notes.push(format!(
                "add {output} to {rules}: a step hides it from git, but only until it is made anew"
            ));
        }
        self.gates.extend(recipe.gate.map(|gate| folder.command(&gate)));
        self.notes.extend(recipe.note);
    }
}

/// The command that makes a folder ignore itself, which needs no change to a committed file.
fn hiding(output: &str) -> String {
    if output.contains('*') {
        return format!(
            "find . -maxdepth 2 -type d -name '{output}' | while read -r d; do echo '*' \
             >\"$d/.gitignore\"; done"
        );
    }
    format!("mkdir -p {output} && echo '*' >{output}/.gitignore")
}

#[cfg(test)]
mod testing {
    use super::*;

    const IGNORED: &str = "node_modules/\n/target\n.venv\n*.egg-info/\n";

    /// What is proposed for these files, with the usual `.gitignore` unless they have their own.
    pub fn proposal(files: &[(&str, &str)]) -> Proposal {
        let mut tree = Tree::default();
        for (path, text) in [(".gitignore", IGNORED)].iter().chain(files) {
            let text = if is_worth_reading(path) { text } else { "" };
            tree.insert(path.to_string(), text.into());
        }
        propose(&tree, &[])
    }

    /// The steps' commands, and the gates.
    pub fn commands(files: &[(&str, &str)]) -> (Vec<String>, Vec<String>) {
        let proposal = proposal(files);
        let line = |(Step::Run(line) | Step::Copy(line))| line;
        (proposal.post_create.into_iter().map(line).collect(), proposal.gates)
    }
}

#[cfg(test)]
mod tests {
    use super::testing::*;

    const PACKAGE: &str = r#"{"scripts": {"test": "tape"}}"#;

    #[test]
    fn a_project_in_a_subfolder_counts_unless_it_is_an_example_or_part_of_one_above() {
        let mut files = vec![
            ("go.mod", ""),
            ("tools/go.mod", ""),
            ("my web/package.json", PACKAGE),
            ("my web/package-lock.json", ""),
            ("examples/package.json", PACKAGE),
            ("examples/package-lock.json", ""),
        ];
        assert_eq!(commands(&files).0, ["cd 'my web' && npm ci", "go mod download"]);
        assert_eq!(commands(&files).1, ["cd 'my web' && npm test", "go test ./..."]);
        files.push(("package.json", PACKAGE));
        assert_eq!(commands(&files).1, ["npm test", "go test ./..."]);
    }

    #[test]
    fn an_output_that_git_does_not_ignore_is_made_to_ignore_itself() {
        let (steps, _) = commands(&[("Cargo.toml", ""), (".gitignore", "")]);
        assert_eq!(steps, ["mkdir -p target && echo '*' >target/.gitignore"]);
    }

    #[test]
    fn make_is_the_gate_only_where_there_is_no_other() {
        let makefile = ("Makefile", "test:\n");
        assert_eq!(commands(&[makefile]).1, ["make test"]);
        assert_eq!(commands(&[makefile, ("go.mod", "")]).1, ["go test ./..."]);
        assert!(proposal(&[("README.md", "")]).is_empty());
    }
}
