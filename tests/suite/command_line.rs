//! What every verb has in common.

use std::process::Stdio;

use crate::support::cli::{Cli, binary};
use crate::support::*;

#[test]
fn help_and_version_need_no_config() {
    let m = Machine::new();
    std::fs::remove_file(&m.config_file).unwrap();
    assert_mentions(&m.ok("help --all"), &["run", "poll", "dispatch", "status", "onboard", "log"]);
    assert_eq!(m.ok("--help"), m.ok("help"));
    assert_mentions(&m.ok("log --help"), &["--since", "--item", "--limit"]);
    for words in ["--version", "status --version", "--version status"] {
        assert_mentions(&m.ok(words), &[env!("CARGO_PKG_VERSION")]);
    }
}

#[test]
fn wrong_usage_exits_2_and_names_the_mistake() {
    let m = Machine::new();
    for (words, mistake) in [
        ("stauts", "stauts"),
        ("status --colour", "--colour"),
        ("show", "ID"),
        ("poll twice", "twice"),
        ("log --limit", "--limit"),
        ("log --limit many", "many"),
        ("log --since yesterday", "yesterday"),
        ("completions csh", "zsh"),
    ] {
        let output = m.cli(words).exits(2);
        assert_mentions(&output.stderr, &[mistake]);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn common_options_go_before_or_after_the_verb() {
    let m = Machine::new();
    m.project("shop");
    std::fs::rename(&m.config_file, m.home.join("other.toml")).unwrap();
    let after = m.ok("repos --json --config other.toml");
    assert_mentions(&after, &["acme/shop"]);
    assert_eq!(m.ok("--config other.toml --json --include-simulated repos"), after);
}

#[test]
fn a_binary_run_without_a_verb_does_its_first_one() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.cli_of("ra-poll", "").exits(0);
    assert_eq!(m.item(&issue)["state"], "ready");
    assert_eq!(m.cli_of("ra-log", "--json").exits(0).stdout, m.ok("log --json"));
    assert_eq!(m.cli_of("ra-status", "--json").exits(0).json(), m.json("status"));
}

#[test]
fn each_pass_prints_one_json_object_when_asked() {
    let m = Machine::new();
    m.project("shop").issue("Fix it");
    for verb in ["poll", "dispatch", "reconcile", "cleanup", "run --once"] {
        assert!(m.json(verb).is_object(), "{verb}");
    }
}

#[test]
fn a_closed_pipe_is_success() {
    let m = Machine::new();
    m.project("shop");
    for words in ["help", "log", "log --json", "repos", "status", "example-config"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = m.cli(words).command;
        let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{words}");
    }
}

#[test]
fn colour_needs_a_terminal_and_no_objection() {
    let m = Machine::new();
    m.script("exit 1");
    m.reach(m.project("shop").issue("Fix it"), "failed");
    assert_omits(&m.ok("status"), &["\x1b"]);
    assert_mentions(&m.at_terminal("status").exits(0), &["\x1b["]);
    m.set_env("NO_COLOR", "1");
    assert_omits(&m.at_terminal("status").exits(0), &["\x1b"]);
}

#[test]
fn bash_completes_verbs_and_their_options() {
    let m = Machine::new();
    write(m.home.join("completions"), m.ok("completions bash"));
    let complete = |words: &str| {
        let script = r#". ./completions
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            $(complete -p robot-army | sed 's/.*-F \([^ ]*\).*/\1/') robot-army "${@: -1}" "${@: -2:1}"
            echo "${COMPREPLY[@]}""#;
        let mut bash = m.command("bash");
        bash.args(["-c", script, "bash"]).args(words.split(' '));
        Cli::from(bash).exits(0).stdout
    };
    assert_eq!(complete("robot-army onb"), "onboard\n");
    assert_eq!(complete("robot-army log --si"), "--since\n");
    for shell in ["zsh", "fish"] {
        assert_mentions(&m.ok(format!("completions {shell}")), &["onboard", "since"]);
    }
}

#[test]
fn the_other_binaries_are_found_beside_the_real_file_behind_a_link() {
    let m = Machine::new();
    std::os::unix::fs::symlink(binary("robot-army"), m.bin.join("army")).unwrap();
    let issue = m.project("shop").issue("Fix it");
    Cli::from(m.command("army")).arg("run").arg("--once").exits(0);
    assert_eq!(m.standing(issue), "active");
}
