//! Bad moments to be killed at, which a soak meets only by chance.

use crate::support::*;

#[test]
fn files_that_a_stopped_git_left_in_a_new_worktree_do_not_block_it() {
    for leftover in ["README", ".git"] {
        let m = Machine::new();
        let issue = m.project("shop").issue("Fix it");
        let worktree = "$HOME/worktrees/acme/shop/issue-1";
        m.intercept(
            "git",
            &format!(
                r#"case "$*" in *"worktree add"*) if mkdir "$HOME/once" 2>/dev/null; then
                    mkdir -p "{worktree}" && touch "{worktree}/{leftover}" && kill -9 $PPID
                    exit 1
                fi esac"#
            ),
        );
        let folder = m.started(&issue).folder;
        assert_eq!(read(folder.join("README")), "Read me.\n");
        assert_eq!(git(&folder, &["status", "--porcelain"]), "");
    }
}

#[test]
fn a_file_that_a_killed_rebase_wrote_does_not_block_the_merge() {
    let m = Machine::offline();
    m.set("worker.mode = 'unattended'\nbuild = { profile = 'standard', review = 'off' }");
    m.script("save draft; git rm -q draft; save basket.rs; work");
    let clone = m.notes(&todo(&["US-1 Add a basket"]));
    m.intercept(
        "git",
        r#"case "$*" in *"rebase --quiet"*) if mkdir "$HOME/once" 2>/dev/null; then
            GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git -C "$2" rebase -i main
            touch "$2/draft" && kill -9 $PPID
            exit 1
        fi esac"#,
    );
    let launch = m.started("local:notes#US-1");
    commit(&clone, &[("news", "The base has moved.")]);
    launch.finish();
    m.reach(1, "done");
    assert!(m.home.join("once").exists() && clone.join("basket.rs").exists());
}
