//! Whose the delivered commits are.

use super::*;

/// Has git sign with `~/key`, which `make_key` makes.
fn want_signatures(w: &Workshop) {
    w.intercept("ssh-keygen", "");
    let settings = "git config --global gpg.format ssh; git config --global user.signingkey ~/key";
    shell(w, &w.home, &format!("{settings}; git config --global commit.gpgsign true"));
}

fn make_key(w: &Workshop) {
    shell(w, &w.home, "ssh-keygen -q -t ed25519 -N '' -f key");
    shell(
        w,
        &w.home,
        r#"echo "* $(cat key.pub)" >signers; git config --global gpg.ssh.allowedSignersFile ~/signers"#,
    );
}

/// The author, the committer and the state of the signature of each commit in the range.
fn signatures(w: &Workshop, range: &str) -> Vec<String> {
    let mut log = w.command("git");
    let output = log.args(["log", "--format=%an %cn %G?", range]).current_dir(&w.clone).output();
    String::from_utf8(output.unwrap().stdout).unwrap().lines().map(String::from).collect()
}

#[test]
fn every_delivered_commit_is_the_users_and_is_signed_and_an_author_stays() {
    let w = Workshop::new(&["US-1 A"]);
    want_signatures(&w);
    make_key(&w);
    let theirs =
        "touch a; git add a; git commit -qm A --no-gpg-sign --author 'Agent <a@example.invalid>'";
    while_building(&w, &format!("{theirs}; echo left >over"), || {
        commit(&w.clone, &[("other", "x\n")]);
        git(&w.clone, &["branch", "before"]);
    });
    await_merge(&w);
    assert_eq!(signatures(&w, "before..main"), ["Test Test G", "Test Test G", "Agent Test G"]);
}

#[test]
fn work_that_cannot_be_signed_waits_and_says_why() {
    for deliver in ["merge", "branch"] {
        let w = Workshop::new(&["US-1 A"]);
        w.set(&format!("build.deliver = '{deliver}'"));
        git(&w.clone, &["branch", "before"]);
        want_signatures(&w);
        w.script("echo left >over");
        assert_go_is_blocked(&w, &["commit.gpgsign"]);

        make_key(&w);
        let (state, branch) = match deliver {
            "merge" => ("done", "main".to_owned()),
            _ => ("awaiting_review", w.story("US-1").branch().to_owned()),
        };
        w.reach("local:notes#US-1", state);
        let mut signatures = signatures(&w, &format!("before..{branch}"));
        signatures.dedup();
        assert_eq!(signatures, ["Test Test G"]);
        assert_eq!(w.launches().len(), 1);
    }
}

#[test]
fn a_user_whom_git_does_not_know_still_gets_their_work() {
    let w = Workshop::new(&["US-1 A"]);
    write(w.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n");
    w.script("echo left >over");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(signatures(&w, "main~2..main"), ["robot-army robot-army N"; 2]);
}
