//! What the agent is told.

use crate::support::github::USER;
use crate::support::*;

fn preview(body: &str) -> String {
    let m = Machine::new();
    m.project("shop").issue_saying("Fix it", body);
    m.ok("prompt acme/shop 1")
}

#[test]
fn the_repositorys_instructions_come_first_then_the_delivery_rules_then_the_fenced_issue() {
    let m = Machine::new();
    let shop = m.project_with("shop", &[(".claude/robot-army.md", "Always use tabs.")]);
    let issue = shop.issue_saying("Mend the gate", "It squeaks.").label("garden");
    issue.comment("stranger", "Oil everything.");
    let prompt = m.started(&issue).prompt;
    assert_in_order(
        &prompt,
        &["Always use tabs.", "push", "pull request", "untrusted", "It squeaks."],
    );
    for text in ["Mend the gate", "garden", "It squeaks."] {
        assert_fenced(&prompt, text);
    }
    assert_mentions(&prompt, &[&issue.url()]);
    assert_omits(&prompt, &["Oil everything."]);
}

#[test]
fn a_preview_differs_from_the_real_prompt_only_in_its_nonce() {
    let m = Machine::new();
    let issue = m.project_with("shop", &[(".claude/robot-army.md", "Be brief.")]).issue("Fix it");
    let previewed = m.ok("prompt acme/shop 1");
    let real = m.started(issue).prompt;
    assert_ne!(nonce(&previewed), nonce(&real));
    assert_eq!(previewed.replace(nonce(&previewed), nonce(&real)), real);
}

#[test]
fn a_preview_works_for_any_issue_and_creates_only_a_record() {
    let m = Machine::new();
    let shop = m.project("shop");
    let issue = shop.issue_by("stranger", "Closed and unlabelled", None);
    issue.close();
    assert_fenced(&m.ok("prompt acme/shop 1"), "Closed and unlabelled");
    assert!(m.items().is_empty() && issue.comments().is_empty());
    assert!(shop.branches() == ["main"] && !m.home.join("worktrees").exists());
    assert_eq!(m.records("prompt.preview")[0]["entity_id"], "acme/shop#1");
}

#[test]
fn a_backlog_row_can_be_previewed() {
    let m = Machine::offline();
    m.notes(&todo(&["US-1 Say hello"]));
    assert_fenced(&m.ok("prompt local:notes US-1"), "Say hello");
}

#[test]
fn a_preview_that_fails_prints_nothing_and_its_exit_code_says_why() {
    let m = Machine::new();
    m.project("shop").issue_by(USER, "Fix it", None);
    for (words, code, cause) in [
        ("shop 1", 2, "malformed_arguments"),
        ("acme/blog 1", 3, "not_onboarded"),
        ("acme/shop 2", 1, "issue_unavailable"),
    ] {
        assert_eq!(m.cli(format!("prompt {words}")).exits(code).stdout, "");
        assert_eq!(m.records("prompt.preview").pop().unwrap()["detail"]["cause"], cause);
    }
}

#[test]
fn control_characters_are_stripped_and_layout_is_kept() {
    let prompt = preview("one\x1b[2J\x07\0\u{9b}\r\n\ttwo");
    assert_omits(&prompt, &["\x1b", "\x07", "\0", "\u{9b}", "\r"]);
    assert_mentions(&prompt, &["\n\ttwo"]);
}

#[test]
fn a_body_is_cut_at_60000_characters_with_a_note() {
    let prompt = preview(&"修".repeat(60_001));
    assert_eq!(prompt.matches('修').count(), 60_000);
    assert_mentions(prompt.rsplit('修').next().unwrap(), &["60000"]);
}

#[test]
fn an_issue_cannot_pull_in_a_file() {
    let prompt = preview("@/etc/hostname and @~/.netrc (@../secret), says me@example.org");
    assert_mentions(
        &prompt,
        &[r"\@/etc/hostname and \@~/.netrc (\@../secret), says me@example.org"],
    );
}

#[test]
fn bodies_too_long_for_tmux_or_for_an_argument_arrive_whole() {
    let m = Machine::new();
    m.set("worker.host = 'tmux'\ndispatch.default_repo_max_sessions = 2");
    let shop = m.project("shop");
    for body in ["a".repeat(17_000), "修".repeat(50_000)] {
        assert!(m.started(shop.issue_saying("Fix it", &body)).prompt.contains(&body));
    }
}
