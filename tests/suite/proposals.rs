//! `onboard` proposes steps and gates, and writes them only with `--adopt`.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::files::{mode, set_mode};
use crate::support::*;

const NPM: [(&str, &str); 3] = [
    ("package.json", r#"{"scripts": {"test": "tape"}}"#),
    ("package-lock.json", "{}"),
    (".gitignore", ".env*\nnode_modules/\n"),
];

fn shop(m: &Machine, files: &[(&str, &str)]) -> Project {
    m.clone_of(m.github.create("acme/shop", "main", files))
}

fn section(m: &Machine) -> Value {
    let config: toml::Table = read(&m.config_file).parse().unwrap();
    json!(config)["repos"]["acme/shop"].take()
}

#[test]
fn nothing_is_run_or_written_unasked() {
    let m = Machine::new();
    shop(&m, &NPM);
    m.install("npm", &format!("touch {}", m.path("ran").display()));
    let before = read(&m.config_file);

    let declined = m.cli("onboard acme/shop --adopt").input("n\n").exits(3).said();
    assert_in_order(&declined, &["npm ci", "npm test", "write these settings", "y/N"]);
    let shown = m.cli("onboard acme/shop --yes --json").exits(0).json();
    assert_eq!(shown["proposal"]["gates"], json!(["npm test"]));
    assert_eq!(shown["proposal"]["adopted"], false);
    assert_mentions(&m.ok("onboard acme/shop --yes"), &["onboard acme/shop --adopt"]);
    assert_eq!(read(&m.config_file), before);
    assert!(!m.path("ran").exists());
}

#[test]
fn adopting_keeps_the_comments_the_mode_and_the_link_and_can_be_repeated() {
    let m = Machine::new();
    let shop = shop(&m, &NPM);
    for name in [".env.local", ".env.production", ".env/pyvenv.cfg", "node_modules/x/.env"] {
        write(shop.clone.join(name), "KEY=1\n");
    }
    let real = m.home.join("dotfiles/army.toml");
    let before = format!("# mine\n{}# last\n", read(&m.config_file));
    write(&real, &before);
    set_mode(&real, 0o640);
    fs::remove_file(&m.config_file).unwrap();
    symlink(&real, &m.config_file).unwrap();

    let said = m.cli("onboard acme/shop --yes --adopt").exits(0).said();
    assert_mentions(&said, &["npm is not on your PATH", "doctor --try acme/shop"]);
    let steps = json!([{"copy": ".env.local"}, {"run": "npm ci"}]);
    assert_eq!(section(&m), json!({"post_create": steps, "gates": ["npm test"]}));
    let after = read(&real);
    assert!(after.starts_with(&before) && m.config_file.is_symlink());
    assert_eq!(mode(&real), 0o640);

    assert_mentions(&m.ok("onboard acme/shop --yes --adopt"), &["nothing to adopt"]);
    assert_eq!(read(&real), after);
}

#[test]
fn what_the_user_has_set_is_neither_replaced_nor_shadowed() {
    let m = Machine::new();
    shop(&m, &NPM);
    m.set("build.gates = ['make lint']");
    m.set_for("acme/shop", "post_create = []");
    let before = read(&m.config_file);
    assert_mentions(
        &m.cli("onboard acme/shop --yes --adopt").exits(0).said(),
        &["already sets", "`npm ci`"],
    );
    assert_eq!(read(&m.config_file), before);

    m.set("build.gates = []");
    m.ok("onboard acme/shop --yes --adopt");
    assert_eq!(section(&m), json!({"post_create": [], "gates": ["npm test"]}));
}

#[test]
fn only_what_is_committed_on_the_base_counts() {
    let m = Machine::new();
    let shop = shop(&m, &[("Makefile", "check:\n")]);
    git(&shop.clone, &["switch", "--quiet", "--create", "topic"]);
    commit(&shop.clone, &NPM);
    m.ok("onboard acme/shop --yes --adopt");
    assert_eq!(section(&m), json!({"gates": ["make check"]}));
}

#[test]
fn a_config_that_broke_during_the_question_is_left_as_it_is() {
    let m = Machine::new();
    shop(&m, &NPM);
    let mut terminal = m.at_terminal("onboard acme/shop --adopt");
    terminal.sees("y/N");
    m.set("daemon.tick_secs = 1");
    let before = read(&m.config_file);
    terminal.types("y\n");
    terminal.sees("left as it was");
    assert_eq!(read(&m.config_file), before);
}

#[test]
fn what_an_adopted_step_installs_is_not_delivered() {
    let m = Machine::new();
    let shop = shop(&m, &NPM[..2]);
    m.install("npm", "mkdir -p node_modules/tape && echo x >node_modules/tape/index.js");
    m.ok("onboard acme/shop --yes --adopt");
    let issue = shop.issue("Fix it");
    m.started(&issue);
    let worktree = std::path::PathBuf::from(text(&m.item(&issue)["worktree_path"]));
    assert!(worktree.join("node_modules/tape/index.js").exists());
    assert_eq!(git(&worktree, &["status", "--porcelain"]), "");
}

#[test]
fn settings_that_were_adopted_are_not_questioned() {
    let m = Machine::new();
    shop(&m, &NPM);
    m.ok("onboard acme/shop --yes --adopt");
    let said = m.cli("onboard acme/shop --adopt").input("y\n").exits(0).said();
    assert_mentions(&said, &["nothing to adopt"]);
    assert_omits(&said, &["already sets"]);
}
