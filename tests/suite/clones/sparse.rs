//! A clone that holds only some of its files.

use super::*;

#[test]
fn the_backlog_and_the_instructions_are_read_outside_the_cone() {
    let m = Machine::offline();
    m.set_for("local:notes", "backlog = 'plan/BACKLOG.md'");
    let clone = m.notes_with(&[
        ("plan/BACKLOG.md", &todo(&["US-1 Say hello"])),
        (".claude/robot-army.md", "Be brief."),
        ("app/a", "A"),
    ]);
    git(&clone, &["sparse-checkout", "set", "--cone", "app"]);
    m.approve(&clone);
    let launch = m.started("local:notes#US-1");
    assert_mentions(&launch.prompt, &["Say hello", "Be brief."]);
    assert_eq!(m.run_in(&launch.folder, "ls; git status --porcelain"), "app");
}
