//! What `link` and `copy` steps put in a worktree.

use super::*;
use crate::support::files::tree;

fn with_steps(m: &Machine) -> Project {
    let tracked = [(".gitignore", "node_modules/\n"), ("conf/app", "Tracked")];
    let shop = m.project_with("shop", &tracked);
    for path in ["node_modules/a", "deep/er/[1].env", "assets/logo", "conf/local"] {
        write(shop.clone.join(path), "The user's");
    }
    m.set(
        "hooks.post_create = [{ link = 'node_modules' }, { copy = 'deep/er/[1].env' },
                              { copy = 'assets' }, { copy = 'conf' }]",
    );
    shop
}

#[test]
fn git_ignores_it_in_that_worktree_alone_and_the_global_rules_still_hold() {
    for (setup, rules) in [
        ("mkdir -p .config/git", ".config/git/ignore"),
        ("git config --global core.excludesFile '~/rules'", "rules"),
    ] {
        let m = Machine::new();
        m.run_in(&m.home, &format!("{setup}; printf '*.swp' >{rules}"));
        let shop = with_steps(&m);
        let status = || m.run_in(&shop.clone, "touch a.swp; git status --porcelain");
        let before = status();
        let worktree = m.started(shop.issue("Fix it")).folder;
        let add = "touch b.swp conf/new deep/er/1.env; git add -A; git diff --cached --name-only";
        assert_eq!(m.run_in(&worktree, add), "conf/new\ndeep/er/1.env");
        assert_eq!(status(), before);
    }
}

#[test]
fn a_locked_config_stops_no_item_and_stays_locked() {
    let m = Machine::new();
    let shop = with_steps(&m);
    m.set("hooks.post_create = [{ link = 'node_modules' }]");
    write(shop.clone.join(".git/config.lock"), "Someone else's");
    m.started(shop.issue("Fix it"));
    assert_eq!(read(shop.clone.join(".git/config.lock")), "Someone else's");
}

#[test]
fn an_unchanged_copy_is_removed_without_a_rescue_and_a_changed_one_is_saved() {
    let m = Machine::new();
    m.script("true");
    let shop = with_steps(&m);
    m.reach(shop.issue("Fix it"), "awaiting_review");
    m.ok("worktree remove 1");
    assert_eq!(rescues(&shop.clone), "");

    m.script("echo Changed >assets/logo");
    m.reach(shop.issue("Fix more"), "awaiting_review");
    m.ok("worktree remove 2");
    let saved = tree(&m.state.join("rescue"));
    let saved: Vec<String> = saved.iter().filter(|path| path.is_file()).map(read).collect();
    assert_eq!(saved, ["Changed\n"]);
}
