//! Clones with no files of their own.

use super::*;

const DOT_BARE: &str = "git clone -q --bare $url shop/.bare; echo 'gitdir: ./.bare' >shop/.git";

fn bare(m: &Machine, layout: &str) -> Project {
    let repo = m.github.create("acme/shop", "main", &[(".claude/robot-army.md", "Be brief.")]);
    m.run_in(&m.home.join("GIT"), &format!("url={}; {layout}", repo.clone_url()));
    Project { clone: m.home.join("GIT/shop"), repo }
}

#[test]
fn each_layout_is_built_in_merged_and_cleaned_with_or_without_the_sandbox() {
    for (layout, is_sandboxed) in [
        (DOT_BARE, true),
        (DOT_BARE, false),
        ("git clone -q --bare $url shop", true),
        ("git clone -q --bare $url shop/.git", false),
        ("git clone -q --separate-git-dir=elsewhere $url shop", true),
    ] {
        let m = Machine::new();
        leave(&m);
        m.set("build.deliver = 'merge'\ncleanup.on_issue_close = true");
        if !is_sandboxed {
            disable_bubblewrap(&m);
        }
        let shop = bare(&m, layout);
        m.approve("acme/shop");
        let item = m.reach(shop.issue("Fix it"), "done");
        assert_eq!(git(&shop.folder, &["show", "main:1.txt"]), "1.txt", "{layout}");
        m.tick_until("the branch is removed", || !shop.has_branch(item.branch()));
        assert_eq!(m.anomalies(), [""; 0], "{layout}");
    }
}

#[test]
fn a_link_step_leaves_the_clone_bare_and_the_users_worktree_working() {
    let m = Machine::new();
    m.set("hooks.post_create = [{ link = '.env' }]");
    let shop = bare(&m, &format!("{DOT_BARE}; cd shop; git worktree add -q main; echo A=1 >.env"));
    m.approve("acme/shop");
    let worktree = m.started(shop.issue("Fix it")).folder;
    assert_eq!(git(&shop.clone, &["rev-parse", "--is-bare-repository"]), "true");
    for checkout in [worktree, shop.clone.join("main")] {
        assert_eq!(git(&checkout, &["status", "--porcelain"]), "");
    }
    m.set_for("acme/shop", "path = '~/GIT/shop/main'");
    let clone = format!("at {}\n", shop.clone.display());
    assert_mentions(&m.refused("onboard acme/shop --yes"), &["linked worktree", &clone]);
}

#[test]
fn a_preview_has_the_repositorys_instructions() {
    let m = Machine::new();
    let shop = bare(&m, DOT_BARE);
    m.approve("acme/shop");
    shop.issue("Fix it");
    assert_mentions(&m.ok("prompt acme/shop 1"), &["Be brief."]);
}

#[test]
fn a_hook_that_is_planted_in_a_bare_clone_is_noticed() {
    let m = Machine::new();
    leave(&m);
    disable_bubblewrap(&m);
    let shop = bare(&m, DOT_BARE);
    m.approve("acme/shop");
    m.script(&format!("{BUILD}; cd ~/GIT/shop/.bare; mkdir -p hooks; echo true >hooks/pre-push"));
    shop.issue("Fix it");
    assert_mentions(text(&m.cli("go --json").exits(4).json()["compromised"]), &["hooks/pre-push"]);
}
