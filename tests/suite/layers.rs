//! The boundaries of `src/README.md`, held against the source.

use std::path::{Path, PathBuf};

use crate::support::files::tree;
use crate::support::*;

/// From the top down.
const LAYERS: &[&str] =
    &["cli", "web", "view", "ops", "schedule", "ports", "store", "audit", "config", "model", "sys"];

/// A module's path from the crate's root, as in `["ops", "land", "merge"]`.
type ModulePath = Vec<String>;

struct Module {
    path: ModulePath,
    /// Without comments and unit tests.
    code: String,
}

impl Module {
    fn new(path: &str, source: &str) -> Module {
        let product = source.split("#[cfg(test)]\nmod tests").next().unwrap_or_default();
        let lines = product.lines().filter(|line| !line.trim_start().starts_with("//"));
        Module {
            path: path.split('/').filter(|name| *name != "mod").map(String::from).collect(),
            code: lines.collect::<Vec<_>>().join("\n"),
        }
    }

    /// Every path that it names from `crate` or `super`, in a `use` or in the code.
    fn imports(&self) -> Vec<ModulePath> {
        let mut imports = Vec::new();
        for root in ["crate::", "super::"] {
            for (start, _) in self.code.match_indices(root) {
                let is_mid_path = self.code[..start].ends_with("::");
                if !is_mid_path {
                    expand(&self.code[start..], self.path.clone(), &mut imports);
                }
            }
        }
        imports
    }
}

/// Reads one path, or tree of paths, from the start of `text`, and gives what follows it.
fn expand<'a>(text: &'a str, mut path: ModulePath, found: &mut Vec<ModulePath>) -> &'a str {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        while !rest.trim_start().starts_with('}') {
            rest = expand(rest, path.clone(), found);
            rest = rest.trim_start_matches(|c| c != ',' && c != '}').trim_start_matches(',');
        }
        return &rest.trim_start()[1..];
    }
    let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    match &text[..text.len() - rest.len()] {
        "crate" => path.clear(),
        "super" => path.truncate(path.len() - 1),
        name => path.push(name.into()),
    }
    match rest.strip_prefix("::") {
        Some(rest) => expand(rest, path, found),
        None => {
            found.push(path);
            rest
        }
    }
}

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn product() -> Vec<Module> {
    let folder = source_folder();
    let mut modules = Vec::new();
    for file in tree(&folder) {
        let name = file.strip_prefix(&folder).unwrap().to_str().unwrap();
        if let Some(path) = name.strip_suffix(".rs")
            && path != "lib"
            && !path.starts_with("fuzz/")
        {
            modules.push(Module::new(path, &read(&file)));
        }
    }
    modules
}

/// Each import for which `is_allowed(importer, imported)` is false.
fn offences(modules: &[Module], is_allowed: impl Fn(&[String], &[String]) -> bool) -> Vec<String> {
    let mut offences = Vec::new();
    for module in modules {
        for import in module.imports() {
            if !is_allowed(&module.path, &import) {
                offences.push(format!("{} uses {}", module.path.join("::"), import.join("::")));
            }
        }
    }
    offences
}

fn upward_imports(modules: &[Module]) -> Vec<String> {
    let depth = |path: &[String]| {
        let found = LAYERS.iter().position(|layer| *layer == path[0]);
        found.unwrap_or_else(|| panic!("{} is no layer", path[0]))
    };
    offences(modules, |importer, imported| depth(importer) <= depth(imported))
}

/// The modules of `ops` from the top down, as `ops/mod.rs` lists them. Those that it lists with no
/// line between them share a rank.
fn ranks_in_ops() -> Vec<Vec<String>> {
    let source = read(source_folder().join("ops/mod.rs"));
    let declared = |line: &str| {
        let name = line.trim_start_matches("pub ").strip_prefix("mod ")?;
        Some(name.trim_end_matches(';').to_string())
    };
    source.split("\n\n").map(|block| block.lines().filter_map(declared).collect()).collect()
}

fn wrong_imports_in_ops(modules: &[Module]) -> Vec<String> {
    let ranks = ranks_in_ops();
    let rank = |path: &[String]| match path {
        [layer, name, ..] if layer == "ops" => ranks.iter().position(|rank| rank.contains(name)),
        _ => None,
    };
    offences(modules, |importer, imported| match (rank(importer), rank(imported)) {
        (Some(from), Some(to)) => from < to || importer[1] == imported[1],
        _ => true,
    })
}

/// A name in the code, such as a type, a module or the config's section. A message may say GitHub.
fn naming_github(modules: &[Module]) -> Vec<String> {
    let is_named_in = |code: &str| {
        let without_escapes = code.replace("\\\\", "").replace("\\\"", "").replace("'\"'", "");
        let mut outside_strings = without_escapes.split('"').step_by(2);
        outside_strings.any(|code| code.to_lowercase().contains("github"))
    };
    let outside = modules.iter().filter(|module| !["ports", "config"].contains(&&*module.path[0]));
    outside
        .filter(|module| is_named_in(&module.code))
        .map(|module| module.path.join("::"))
        .collect()
}

const NONE: [&str; 0] = [];

#[test]
fn no_layer_imports_upward() {
    assert_eq!(upward_imports(&product()), NONE);
    let wrong = [Module::new("ops/gate", "use crate::{model::id, view::{self, View}};")];
    assert_eq!(upward_imports(&wrong), ["ops::gate uses view::self", "ops::gate uses view::View"]);
}

#[test]
fn no_two_modules_of_ops_import_each_other() {
    assert_eq!(wrong_imports_in_ops(&product()), NONE);
    let wrong = [
        Module::new("ops/poll/mod", "use super::{Ctx, dispatch, intake};"),
        Module::new("ops/land/merge", "fn f() { crate::ops::build::run(super::publish::X) }"),
    ];
    assert_eq!(
        wrong_imports_in_ops(&wrong),
        ["ops::poll uses ops::dispatch", "ops::land::merge uses ops::build::run"]
    );
}

#[test]
fn only_ports_and_config_name_github() {
    assert_eq!(naming_github(&product()), NONE);
    let some = [
        Module::new("ops/poll/mod", "let api = ctx.ports.github();"),
        Module::new("cli/verbs", r#"say("on \"GitHub\"");"#),
    ];
    assert_eq!(naming_github(&some), ["ops::poll"]);
}

/// The words with which git drops files or commits, or moves a ref.
const DESTRUCTIVE: &[&str] = &[
    "reset",
    "--reset",
    "--hard",
    "clean",
    "restore",
    "rm",
    "--force",
    "-f",
    "-B",
    "-C",
    "-D",
    "-M",
    "--discard-changes",
    "rebase",
    "branch",
    "update-ref",
    "checkout-index",
    "remove",
    "prune",
    "gc",
    "drop",
    "clear",
    "pop",
    "--amend",
    "--abort",
    "--ff-only",
];

fn destructive_calls(modules: &[Module]) -> Vec<String> {
    let mut calls = Vec::new();
    for module in modules {
        let name = module.path.join("::");
        // Advice only spells out commands for the user.
        let runs_git = name.starts_with("ports::git::")
            && !name.starts_with("ports::git::destroy")
            && name != "ports::git::advice";
        // A JSON key is followed by a colon, and an argument never.
        let is_argument = |word: &&&str| {
            [",", "]"].iter().any(|next| module.code.contains(&format!("\"{word}\"{next}")))
        };
        if runs_git {
            calls.extend(
                DESTRUCTIVE.iter().filter(is_argument).map(|word| format!("{name} {word}")),
            );
        }
        if module.code.contains(r#"Command::new("git")"#) && name != "ports::git" {
            calls.push(format!("{name} git"));
        }
        if module.code.contains(").destroy(") && name != "ops::workspace::destroy" {
            calls.push(format!("{name} destroy"));
        }
    }
    calls
}

#[test]
fn only_one_module_can_destroy_work() {
    // These ask for git's version, read a word of a reflog, and name or run a kind of filter.
    let harmless = [
        "ops::setup::doctor git",
        "ports::git::clone rebase",
        "ports::git::filters clean",
        "ports::git::sandbox::objects clean",
    ];
    let mut calls = destructive_calls(&product());
    calls.retain(|call| !harmless.contains(&call.as_str()));
    assert_eq!(calls, NONE);
    let wrong = [
        Module::new(
            "ports/git/work",
            r#"self.run(&["checkout", "--force"]); json!({"branch": 1})"#,
        ),
        Module::new("ops/gate", r#"Command::new("git")"#),
    ];
    assert_eq!(destructive_calls(&wrong), ["ports::git::work --force", "ops::gate git"]);
}
