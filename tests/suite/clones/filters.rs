//! Git LFS and git-crypt.

use super::*;

const USE_LFS: &str = "git lfs install; git lfs track '*.bin'; echo Large >old.bin
    git add -A; git commit -qm Large; git init -q --bare -b main ~/remote.git
    git remote add origin file://$HOME/remote.git; git push -q origin main";

const USE_CRYPT: &str = "git-crypt init; echo '*.key filter=git-crypt' >.gitattributes
    echo Secret >old.key; git add -A; git commit -qm Secret";

#[test]
fn large_files_reach_the_worktree_and_new_ones_reach_the_remote() {
    let to_bare = "cd; rm -rf notes; git clone -q --bare file://$HOME/remote.git notes";
    for afterwards in ["true", to_bare] {
        let w = Workshop::new(&["US-1 A"]);
        disable_bubblewrap(&w);
        w.provide("git-lfs");
        w.run_in(&w.clone, &format!("{USE_LFS}; {afterwards}"));
        w.approve(&w.clone);
        w.script("cp old.bin ~/seen; save new.bin Larger");
        assert_eq!(w.merges(""), ["US-1"], "{afterwards}");
        assert_eq!(read(w.home.join("seen")), "Large\n");
        let fresh = "git clone -q file://$HOME/remote.git fresh; cat fresh/new.bin";
        assert_eq!(w.run_in(&w.home, fresh), "Larger");
        assert_mentions(&git(&w.home.join("remote.git"), &["show", "main:new.bin"]), &["sha256:"]);
    }
}

#[test]
fn secrets_are_plain_in_the_worktree_and_encrypted_on_the_base() {
    let w = Workshop::new(&["US-1 A"]);
    w.set("cleanup.on_issue_close = true");
    w.provide("git-crypt");
    w.run_in(&w.clone, USE_CRYPT);
    w.script("cp old.key ~/seen; echo Newer >new.key");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(read(w.home.join("seen")), "Secret\n");
    assert_eq!(read(w.clone.join("new.key")), "Newer\n");
    assert!(git(&w.clone, &["show", "main:new.key"]).starts_with("\0GITCRYPT\0"));
    w.tick_until("the branch is removed", || git(&w.clone, &["branch"]) == "* main");
    assert!(w.clone.join(".git/git-crypt/keys/default").exists());
}

#[test]
fn onboard_says_why_a_filter_cannot_work() {
    let w = Workshop::new(&["US-1 A"]);
    let onboard = || w.cli("onboard ./notes --yes").exits(0).said();
    commit(&w.clone, &[("art/.gitattributes", "*.bin filter=lfs\n")]);
    assert_mentions(&onboard(), &["git lfs install"]);
    git(&w.clone, &["config", "filter.lfs.process", "git-lfs filter-process"]);
    assert_mentions(&onboard(), &["need git-lfs"]);
    w.provide("git-lfs");
    assert_omits(&onboard(), &["lfs"]);

    w.provide("git-crypt");
    let encrypt = "git-crypt init; echo '*.md filter=git-crypt' >.gitattributes
        git add .gitattributes; git add --renormalize .; git commit -qm Secret";
    w.run_in(&w.clone, encrypt);
    assert_mentions(&onboard(), &["BACKLOG.md is stored by git-crypt"]);
    w.run_in(&w.clone, "git-crypt lock");
    assert_mentions(&onboard(), &["git-crypt unlock"]);
}
