//! The disk comes back, and nothing that exists only there is lost.

use std::fs::File;
use std::process::Stdio;
use std::time::SystemTime;

use crate::support::github::GIT;
use crate::support::*;

/// An item that is done, after its agent ran a script.
struct Finished {
    m: Machine,
    shop: Project,
    item: Item,
}

impl Finished {
    fn after(script: &str) -> Finished {
        Finished::after_both(script, |_, _| ())
    }

    /// `meanwhile` happens between the agent's exit and the issue's closing.
    fn after_both(script: &str, meanwhile: impl FnOnce(&Project, &Item)) -> Finished {
        let m = Machine::new();
        let library = m.github.create("acme/library", "main", &[]);
        m.set_env("LIBRARY", &library.clone_url());
        m.script(&format!("set -e\n{script}"));
        let shop = m.project_with("shop", &[(".gitignore", "target/\n")]);
        let issue = shop.issue("Fix it");
        meanwhile(&shop, &m.reach(&issue, "awaiting_review"));
        issue.close();
        let item = m.reach(&issue, "done");
        Finished { m, shop, item }
    }

    /// Runs `cleanup ID`, checks the disk against `state`, and returns what was said.
    #[track_caller]
    fn cleans_up_to(&self, state: &str) -> String {
        let said = self.m.cli(format!("cleanup {}", self.item["id"])).output().said();
        assert_eq!(self.m.item(&self.item["id"])["cleanup_state"], state, "{said}");
        assert_eq!(self.item.worktree().exists(), matches!(state, "retained" | "skipped"));
        assert_eq!(self.shop.has_branch(self.item.branch()), state != "done");
        said
    }
}

fn squash(shop: &Project, item: &Item) {
    shop.pull_request(item.branch(), "Closes #1").merge();
}

#[test]
fn without_the_setting_only_a_named_item_is_cleaned_up() {
    let finished = Finished::after("save a; publish; mkdir target; touch target/built");
    finished.m.settle();
    assert!(finished.item.worktree().exists());
    finished.cleans_up_to("done");
    assert_eq!(git(&finished.shop.clone, &["worktree", "list"]).lines().count(), 1);
    assert!(finished.shop.tip(finished.item.branch()).is_some(), "the remote's branch is not ours");
    finished.cleans_up_to("done");
}

#[test]
fn an_item_that_is_not_done_is_refused() {
    let m = Machine::new();
    m.set("cleanup.on_issue_close = true");
    m.script("true");
    let item = m.reach(m.project("shop").issue("Fix it"), "awaiting_review");
    assert_mentions(&m.refused("cleanup acme/shop#1"), &["awaiting_review"]);
    assert!(item.worktree().exists());
}

#[test]
fn anything_uncommitted_keeps_the_worktree_and_is_named_whatever_gits_config_says() {
    for (script, file) in [
        ("echo more >>README", "README"),
        ("echo new >staged.txt; git add staged.txt", "staged.txt"),
        (
            "git config status.showUntrackedFiles no; mkdir notes; echo new >notes/mine.txt",
            "notes/",
        ),
        ("git update-index --assume-unchanged README; echo more >>README", "README"),
        ("git update-index --skip-worktree README; echo more >>README", "README"),
    ] {
        let finished = Finished::after(script);
        assert_mentions(&finished.cleans_up_to("retained"), &[file]);
        assert_mentions(&finished.m.ok("show acme/shop#1"), &[file]);
    }
}

#[test]
fn a_commit_that_was_never_pushed_keeps_its_branch_until_it_is() {
    let finished = Finished::after("save a; publish; save b");
    finished.cleans_up_to("branch_retained");
    git(&finished.shop.clone, &["push", "origin", finished.item.branch()]);
    finished.cleans_up_to("done");
}

#[test]
fn a_commit_on_no_branch_keeps_the_worktree() {
    Finished::after("git switch -q --detach; save a").cleans_up_to("retained");
}

#[test]
fn a_repository_nested_in_an_ignored_folder_is_not_lost() {
    let finished = Finished::after("git init -q target/experiment; cd target/experiment; save a");
    finished.cleans_up_to("retained");
}

#[test]
fn a_stale_tracking_ref_is_no_proof_that_the_remote_has_the_commits() {
    let delete = |shop: &Project, item: &Item| shop.delete_branch(item.branch());
    Finished::after_both("save a; publish", delete).cleans_up_to("branch_retained");
}

#[test]
fn a_remote_that_cannot_be_asked_is_no_proof_either() {
    let finished = Finished::after("save a; publish");
    finished.m.github.fail(GIT, Fault::status(503));
    finished.m.cli("cleanup acme/shop#1").output();
    assert!(finished.shop.has_branch(finished.item.branch()));
    finished.m.github.heal();
    finished.cleans_up_to("done");
}

#[test]
fn a_squashed_branch_goes_even_when_the_base_has_since_edited_the_same_file() {
    let finished = Finished::after_both("save a one; save a two; publish", |shop, item| {
        squash(shop, item);
        shop.push(&[("a", "three\n")]);
    });
    finished.cleans_up_to("done");
}

#[test]
fn a_commit_made_after_the_squashed_ones_keeps_the_branch() {
    Finished::after_both("save a; publish; save b", squash).cleans_up_to("branch_retained");
}

#[test]
fn a_branch_goes_when_its_pull_request_was_squashed_with_someone_elses_commit_on_top() {
    let finished = Finished::after_both("save a; publish", |shop, item| {
        shop.push_to(item.branch(), &[("b", "A reviewer's touch.")]);
        squash(shop, item);
    });
    finished.cleans_up_to("done");
}

#[test]
fn a_pull_request_closed_unmerged_proves_nothing() {
    let finished = Finished::after_both("save a; publish", |shop, item| {
        shop.pull_request(item.branch(), "Closes #1").close();
        shop.delete_branch(item.branch());
    });
    finished.cleans_up_to("branch_retained");
}

const ADD_SUBMODULE: &str =
    r#"git submodule -q add "$LIBRARY" lib; git commit -qm 'Add a library'"#;

#[test]
fn a_commit_that_exists_only_in_a_submodule_keeps_the_worktree_until_it_is_pushed() {
    let finished = Finished::after(&format!(
        "{ADD_SUBMODULE}; (cd lib; save a); git commit -qam Bump; publish"
    ));
    assert_mentions(&finished.cleans_up_to("retained"), &["lib"]);
    git(&finished.item.worktree().join("lib"), &["push", "origin", "HEAD"]);
    finished.cleans_up_to("done");
}

#[test]
fn work_hidden_in_a_submodule_keeps_the_worktree() {
    for hide in [
        "git config submodule.lib.ignore all; echo new >lib/mine.txt",
        "cd lib; git switch -qc side; save a; git switch -q main",
        "cd lib; echo more >>README; git stash -q",
    ] {
        Finished::after(&format!("{ADD_SUBMODULE}; publish; {hide}")).cleans_up_to("retained");
    }
}

#[test]
fn a_process_working_in_the_worktree_keeps_it() {
    let finished = Finished::after("mkdir target");
    let mut editor = finished.m.command("sleep");
    editor.arg("600").current_dir(finished.item.worktree().join("target"));
    let editor = cli::Cli::from(editor).spawn();
    assert_mentions(&finished.cleans_up_to("retained"), &[&editor.process().0.to_string()]);
    editor.process().kill();
    finished.cleans_up_to("done");
}

#[test]
fn a_branch_that_the_user_has_checked_out_is_kept() {
    let finished = Finished::after("save a; publish; git switch -q --detach origin/main");
    git(&finished.shop.clone, &["switch", finished.item.branch()]);
    finished.cleans_up_to("branch_retained");
}

#[test]
fn a_worktree_deleted_by_hand_is_finished_off_and_the_users_own_are_not_pruned() {
    let finished = Finished::after("true");
    git(&finished.shop.clone, &["worktree", "add", "../on-a-stick"]);
    std::fs::remove_dir_all(finished.m.home.join("GIT/on-a-stick")).unwrap();
    std::fs::remove_dir_all(finished.item.worktree()).unwrap();
    finished.cleans_up_to("done");
    assert_mentions(&git(&finished.shop.clone, &["worktree", "list"]), &["on-a-stick"]);
}

#[test]
fn a_live_session_is_skipped_until_it_ends() {
    let m = Machine::new();
    m.set("cleanup.on_issue_close = true");
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    issue.close();
    m.settle();
    assert_eq!(m.item(&issue)["cleanup_state"], "skipped");
    assert!(launch.process.is_alive() && launch.folder.exists());

    launch.finish();
    m.tick_until("the item is cleaned up", || m.item(&issue)["cleanup_state"] == "done");
    assert_eq!(m.standing(&issue), "done");
}

#[test]
fn a_kept_worktree_is_recorded_once_however_many_passes_see_it() {
    let finished = Finished::after("echo new >mine.txt");
    finished.m.set("cleanup.on_issue_close = true");
    finished.m.settle();
    assert_eq!(finished.m.records("cleanup.retained").len(), 1);
}

#[test]
fn pre_remove_steps_run_only_once_the_worktree_may_go_and_cannot_keep_it() {
    let done = Finished::after("echo Draft >draft.txt");
    let m = &done.m;
    m.set("hooks.pre_remove = [{ run = 'touch ~/global' }]");
    m.set_for(
        "acme/shop",
        r#"pre_remove = [
               { run = "echo lacks $((2*4)); exit 7" }, { run = "sleep 600", timeout = 1 },
               { run = "echo $PWD $RA_REF $RA_PORT ${GITHUB_TOKEN:-none} >~/down" },
           ]"#,
    );
    done.cleans_up_to("retained");
    assert!(m.records("hook.step").is_empty());

    let worktree = done.item.worktree();
    std::fs::remove_file(worktree.join("draft.txt")).unwrap();
    assert_mentions(&done.cleans_up_to("done"), &["pre_remove step 1", "lacks 8", "timed out"]);
    let seen = format!("{} 1 {} none\n", worktree.display(), done.item["port"]);
    assert_eq!(read(m.home.join("down")), seen);
    let steps = m.records("hook.step");
    let outcomes: Vec<&str> = steps.iter().map(|step| text(&step["outcome"])).collect();
    assert_eq!(outcomes, ["error", "error", "ok"]);
    assert!(!m.home.join("global").exists());
}

fn rescues(shop: &Project) -> Vec<String> {
    let refs = git(&shop.clone, &["for-each-ref", "--format=%(refname)", "refs/robot-army/rescue"]);
    refs.lines().map(String::from).collect()
}

#[test]
fn what_a_pre_remove_step_deletes_and_what_it_makes_are_both_saved() {
    let Finished { m, shop, item } = Finished::after("echo Draft >draft.txt");
    m.set("hooks.pre_remove = [{ run = 'rm draft.txt; echo Rows >dump.sql' }]");
    m.ok(format!("worktree remove {} --force --yes", item["id"]));
    assert_eq!(git(&shop.clone, &["show", &format!("{}:dump.sql", rescues(&shop)[1])]), "Rows");
    m.ok(format!("restore {}", item["id"]));
    assert_eq!(read(item.worktree().join("draft.txt")), "Draft\n");
}

#[test]
fn work_is_saved_a_second_time_only_if_a_pre_remove_step_has_changed_it() {
    for (step, count) in [("true", 1), ("echo Other >draft.txt", 2)] {
        let Finished { m, shop, item } = Finished::after("echo Draft >draft.txt");
        m.set(&format!("hooks.pre_remove = [{{ run = '{step}' }}]"));
        m.ok(format!("worktree remove {} --force --yes", item["id"]));
        assert_eq!(rescues(&shop).len(), count, "{step}");
    }
}

#[test]
fn a_server_that_a_step_started_keeps_the_worktree_unless_there_are_steps_to_stop_it() {
    let m = Machine::new();
    m.set("hooks.post_create = [{ run = 'sleep 600 & echo $! >~/server' }]");
    m.script("true");
    let issue = m.project("shop").issue("Fix it");
    m.reach(&issue, "awaiting_review");
    let server = Process::named_in(&m.home.join("server"));
    assert_mentions(&m.refused(format!("reset {issue} --yes")), &["sleep"]);

    m.set("hooks.pre_remove = [{ run = 'kill $(cat ~/server)' }]");
    m.ok(format!("reset {issue} --yes"));
    server.wait_until_gone();
}

#[test]
fn locks_from_before_a_reboot_do_not_keep_the_branch() {
    let finished = Finished::after("true");
    let own = format!("refs/heads/{}.lock", finished.item.branch());
    let locks = [&own, "packed-refs.lock", "packed-refs.new"];
    let locks = locks.map(|name| finished.shop.clone.join(".git").join(name));
    for lock in &locks {
        File::create(lock).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    finished.cleans_up_to("done");
    assert!(locks.iter().all(|lock| !lock.exists()));
    assert!(!finished.m.records("git.remove_lock").is_empty());
}

#[test]
fn a_lock_that_a_running_git_may_hold_is_named_and_left() {
    let finished = Finished::after("true");
    let mut command = finished.m.command("git");
    command.args(["cat-file", "--batch"]).current_dir(&finished.shop.clone);
    let mut running = command.stdin(Stdio::piped()).spawn().unwrap();
    let lock = finished.shop.clone.join(".git/packed-refs.lock");
    write(&lock, "");
    assert_mentions(&finished.cleans_up_to("branch_retained"), &["packed-refs.lock"]);
    assert!(lock.exists());
    running.wait().unwrap();
}
