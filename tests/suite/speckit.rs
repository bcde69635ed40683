//! Repositories that use Spec Kit.

use crate::support::*;

const KIT: [(&str, &str); 6] = [
    ("specs/001-shipped/tasks.md", "- [x] Long done\n"),
    (".specify/templates/spec-template.md", "A template."),
    (".claude/skills/speckit-specify/SKILL.md", "A skill."),
    (".claude/skills/speckit-plan/SKILL.md", "A skill."),
    (".claude/commands/speckit.tasks.md", "A command."),
    (".claude/commands/speckit.implement.md", "A command."),
];

fn preview(m: &Machine, name: &str, files: &[(&str, &str)]) -> String {
    m.project_with(name, files).issue("Fix it");
    m.ok(format!("prompt acme/{name} 1"))
}

#[test]
fn the_prompt_gains_the_block_only_with_the_template_and_all_four_commands() {
    let m = Machine::new();
    assert_in_order(
        &preview(&m, "whole", &KIT),
        &["Spec Kit", "specify", "plan", "tasks", "implement"],
    );
    assert_omits(&preview(&m, "no-template", &KIT[2..]), &["Spec Kit"]);
    assert_omits(&preview(&m, "no-implement", &KIT[..5]), &["Spec Kit"]);
    let uses: Vec<Value> =
        list(&m.json("repos")["repos"]).iter().map(|repo| repo["speckit"].clone()).collect();
    assert!(uses[0] == uses[1] && uses[1] != uses[2], "{uses:?}");
}

#[test]
fn instructions_are_carried_below_the_repositorys_own_and_a_repository_overrides_them_one_by_one() {
    let m = Machine::new();
    m.set("speckit.commands = { specify = 'Global one.', plan = 'Global two.', tasks = 'Global three.' }");
    m.set_for("acme/shop", "speckit_commands = { plan = 'Own two.', tasks = '' }");
    let prompt =
        preview(&m, "shop", &[&KIT[..], &[(".claude/robot-army.md", "House rules.")]].concat());
    assert_in_order(
        &prompt,
        &["House rules.", "Global one.", "Own two.", "pull request", "Fix it"],
    );
    assert_omits(&prompt, &["Global two.", "Global three."]);

    m.set("speckit.commands.implement = ''");
    assert_mentions(&m.refused("status"), &["implement"]);
}

#[test]
fn turning_it_off_is_recorded_as_different_from_not_having_it() {
    let m = Machine::new();
    m.set_for("acme/shop", "speckit = false");
    assert_omits(&m.started(m.project_with("shop", &KIT).issue("Fix it")).prompt, &["Spec Kit"]);
    let detail = &m.records("speckit.detect")[0]["detail"];
    assert!(detail["detected"] == true && detail["suppressed_by"].is_string(), "{detail}");
    assert_mentions(&m.ok("repos"), &["off"]);
}

#[test]
fn the_phase_is_read_from_the_feature_folder_that_appeared_after_the_worktree() {
    let m = Machine::new();
    let worktree = m.started(m.project_with("shop", &KIT).issue("Fix it")).folder;
    m.tick();
    assert_eq!(m.item(1)["speckit_phase"], Value::Null);
    for (file, contents, phase) in [
        ("spec.md", "What.", "specify"),
        ("plan.md", "How.", "plan"),
        ("tasks.md", "- [ ] Mark with [x] when done\n", "tasks"),
        ("tasks.md", "- [ ] One\n  - [x] Two\n", "implement"),
    ] {
        write(worktree.join("specs/002-basket").join(file), contents);
        m.ok("reconcile");
        assert_eq!(m.item(1)["speckit_phase"], phase);
    }
    m.settle();
    assert_eq!(m.records("speckit.phase").len(), 4);
    for words in ["status", "show 1"] {
        assert_mentions(&m.ok(words), &["implement"]);
    }
}

#[test]
fn onboarding_warns_unless_features_are_numbered_by_timestamp() {
    let m = Machine::new();
    for (numbering, warns) in [("sequential", true), ("timestamp", false)] {
        let options = json!({ "feature_numbering": numbering }).to_string();
        let files = [&KIT[..], &[(".specify/init-options.json", &options)]].concat();
        let project = m.clone_of(m.github.create(&format!("acme/{numbering}"), "main", &files));
        let said = m.cli(format!("onboard {} --yes", project.key)).exits(0).said();
        assert_eq!(said.contains("feature_numbering"), warns, "{said}");
    }
}
