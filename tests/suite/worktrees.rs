//! Making an item's worktree and branch, giving it its ports, and running a command in it.

use std::net::TcpListener;

use crate::support::files::write_program;
use crate::support::*;

#[test]
fn work_starts_from_the_remotes_newest_commit_which_is_recorded() {
    let m = Machine::new();
    let shop = m.onboard(m.github.create("acme/shop", "trunk", &[]));
    commit(&shop.clone, &[("mine.txt", "Not pushed.")]);
    let newest = shop.push(&[("theirs.txt", "Pushed since the last fetch.")]);
    let launch = m.started(shop.issue("Fix it"));
    assert_eq!(git(&launch.folder, &["rev-parse", "HEAD"]), newest);
    assert_mentions(&m.ok("log --json --item acme/shop#1"), &[&newest]);
}

#[test]
fn a_configured_base_is_fetched_even_into_a_single_branch_clone() {
    let m = Machine::new();
    let shop = m.clone_of(m.github.create("acme/shop", "main", &[]));
    git(&shop.clone, &["remote", "set-branches", "origin", "main"]);
    let develop = shop.push_to("develop", &[("next.txt", "Soon.")]);
    m.set_for("acme/shop", "base_branch = 'develop'\nbranch_prefix = 'bots'");
    m.approve("acme/shop");
    let launch = m.started(shop.issue("Fix it"));
    assert_eq!(git(&launch.folder, &["rev-parse", "HEAD"]), develop);
    assert_eq!(git(&launch.folder, &["branch", "--show-current"]), "bots/issue-1-fix-it");
}

#[test]
fn the_users_own_checkout_is_never_touched() {
    let m = Machine::new();
    m.set("cleanup.on_issue_close = true");
    m.script("save work.txt; publish");
    let shop = m.project("shop");
    write(shop.clone.join("README"), "Half an edit");
    write(shop.clone.join("staged.txt"), "Staged");
    git(&shop.clone, &["add", "staged.txt"]);
    let checkout = || {
        let status = git(&shop.clone, &["status", "--porcelain=2"]);
        let files = ["README", ".git/HEAD", ".git/config"].map(|file| read(shop.clone.join(file)));
        (status, files, git(&shop.clone, &["rev-parse", "HEAD"]))
    };
    let before = checkout();

    shop.push(&[("README", "Changed upstream")]);
    let issue = shop.issue("Fix it");
    let item = m.reach(&issue, "awaiting_review");
    shop.pull_request(item.branch(), "Closes #1").merge();
    m.tick_until("the item is cleaned up", || m.item(&issue)["cleanup_state"] == "done");
    assert_eq!(checkout(), before);
}

#[test]
fn any_title_gives_a_short_ascii_slug_and_reaches_the_agent_whole() {
    let m = Machine::new();
    m.set("daemon.max_concurrent_sessions = 9\ndispatch.default_repo_max_sessions = 9");
    m.set("worker.host = 'tmux'");
    let shop = m.project("shop");
    let (wide, long) = (format!("ab{}", "修".repeat(40)), "word ".repeat(50) + "end");
    let cases = [
        (wide.as_str(), "-ab"),
        ("🔥🔥", ""),
        ("a..b", "-a-b"),
        ("x.lock", "-x-lock"),
        ("--help", "-help"),
        ("$(touch ~/x) `id` #{pid};", "-touch-x-id-pid"),
        (long.as_str(), "-word-word-word-word-word-word-word-word"),
    ];
    for (issue, (title, slug)) in cases.map(|case| (shop.issue(case.0), case)) {
        assert_mentions(&m.started(&issue).prompt, &[title]);
        assert_eq!(m.item(&issue).branch(), format!("robot-army/issue-{}{slug}", issue.number));
    }
    assert!(!m.home.join("x").exists());
}

#[test]
fn a_locked_git_config_stops_nothing() {
    let m = Machine::new();
    let shop = m.project("shop");
    write(shop.clone.join(".git/config.lock"), "");
    m.reach(shop.issue("Fix it"), "active");
}

#[test]
fn a_folder_in_the_way_fails_the_item_and_leaves_no_branch() {
    let m = Machine::new();
    let shop = m.project("shop");
    let mine = m.home.join("worktrees/acme/shop/issue-1/mine.txt");
    write(&mine, "Mine.");
    assert_mentions(m.reach(shop.issue("Fix it"), "failed").failure(), &["issue-1"]);
    assert_eq!((read(mine).as_str(), shop.branches()), ("Mine.", vec!["main".to_owned()]));
}

#[test]
fn a_branch_in_the_way_fails_the_item_and_keeps_its_commits() {
    let m = Machine::new();
    let shop = m.project("shop");
    let branch = "robot-army/issue-1-fix-it";
    git(&shop.clone, &["switch", "--create", branch]);
    let only_copy = commit(&shop.clone, &[("mine.txt", "Mine.")]);
    git(&shop.clone, &["switch", "main"]);
    assert_mentions(m.reach(shop.issue("Fix it"), "failed").failure(), &[branch]);
    assert_eq!(git(&shop.clone, &["rev-parse", branch]), only_copy);
}

#[test]
fn a_required_filter_that_is_not_installed_fails_the_item_by_name_and_is_rolled_back() {
    let m = Machine::new();
    let shop =
        m.project_with("shop", &[(".gitattributes", "*.bin filter=lfs\n"), ("big.bin", "x")]);
    git(&shop.clone, &["config", "filter.lfs.process", "git-lfs filter-process"]);
    git(&shop.clone, &["config", "filter.lfs.required", "true"]);
    assert_mentions(m.reach(shop.issue("Fix it"), "failed").failure(), &["git-lfs"]);
    assert_eq!(shop.branches(), ["main"]);
    assert!(!m.home.join("worktrees/acme/shop/issue-1").exists());
    assert_eq!(git(&shop.clone, &["worktree", "list"]).lines().count(), 1);
}

#[test]
fn gits_own_variables_in_the_environment_do_not_redirect_the_work() {
    let m = Machine::new();
    let (shop, blog) = (m.project("shop"), m.project("blog"));
    m.set_env("GIT_DIR", blog.clone.join(".git").to_str().unwrap());
    m.set_env("GIT_WORK_TREE", blog.clone.to_str().unwrap());
    let item = m.reach(shop.issue("Fix it"), "active");
    assert!(shop.has_branch(item.branch()) && !blog.has_branch(item.branch()));
    assert_eq!(m.nth_launch(1).env("GIT_DIR"), None);
}

fn port_of(launch: &Launch) -> u16 {
    launch.env("RA_PORT").unwrap().parse().unwrap()
}

#[test]
fn items_that_are_prepared_at_once_each_keep_ten_ports_of_their_own() {
    let m = Machine::new();
    m.set("daemon.max_concurrent_sessions = 4\ndispatch.default_repo_max_sessions = 4");
    m.set("hooks.post_create = [{ run = 'echo $RA_PORT >port' }]");
    let shop = m.project("shop");
    let issues = ["A", "B", "C", "D"].map(|title| shop.issue(title));
    let launches = issues.each_ref().map(|issue| m.started(issue));
    for (issue, launch) in issues.iter().zip(&launches) {
        assert_eq!(read(launch.folder.join("port")), format!("{}\n", port_of(launch)));
        assert_eq!(m.item(issue)["port"], port_of(launch));
        assert_mentions(&launch.prompt, &["$RA_PORT"]);
    }
    let mut ports = launches.each_ref().map(port_of);
    ports.sort();
    assert!(ports.windows(2).all(|pair| pair[1] - pair[0] >= 10), "{ports:?}");

    m.ok(format!("cancel {} --yes", issues[2]));
    m.ok(format!("restart {}", issues[2]));
    assert_eq!(port_of(&m.nth_launch(5)), port_of(&launches[2]));
}

#[test]
fn ports_go_with_the_worktree_and_a_restored_one_gets_some_that_are_free() {
    let m = Machine::new();
    let shop = m.project("shop");
    let first = shop.issue("One");
    m.started(&first);
    m.ok(format!("worktree remove {first} --force --yes"));
    assert_eq!(m.item(&first)["port"], Value::Null);

    let second = port_of(&m.started(shop.issue("Two")));
    m.ok(format!("restore {first}"));
    assert_ne!(m.item(&first)["port"].as_u64().unwrap(), u64::from(second));
}

#[test]
fn ports_on_which_something_listens_are_passed_over() {
    let listen = |port| TcpListener::bind(("127.0.0.1", port)).ok();
    let server = (20_003..30_000).step_by(10).find_map(listen).unwrap();
    let m = Machine::new();
    let first = port_of(&m.started(m.project("shop").issue("Fix it")));
    assert!(!(first..first + 10).contains(&server.local_addr().unwrap().port()));
}

#[test]
fn a_worktree_from_a_release_without_ports_gets_them_at_its_first_need() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.started(&issue);
    let database = rusqlite::Connection::open(m.state.join("state.db")).unwrap();
    database.execute_batch("DROP TABLE port_blocks").unwrap();
    assert_eq!(m.item(&issue)["port"], Value::Null);
    let printed = m.cli(format!("exec {issue} -- sh -c")).arg("echo $RA_PORT").exits(0).stdout;
    assert_eq!(printed, format!("{}\n", m.item(&issue)["port"]));
}

#[test]
fn exec_hands_over_the_worktree_the_variables_the_streams_and_every_word() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    let script = r#"cat; echo "$PWD $RA_REF $RA_PORT $*"; echo oops >&2; exit 7"#;
    write_program(&launch.folder.join("try"), script);
    let exec = m.cli(format!("exec {issue} --json -- ./try --help --config -- $HOME"));
    let output = exec.input("typed\n").exits(7);
    let (folder, port) = (launch.folder.display(), port_of(&launch));
    assert_eq!(output.stdout, format!("typed\n{folder} 1 {port} --help --config -- $HOME\n"));
    assert_eq!(output.stderr, "oops\n");
    let detail = &m.records("worktree.exec")[0]["detail"];
    assert_eq!(detail["command"][0], "./try");
    assert_eq!(detail["exit_code"], 7);
}

#[test]
fn exec_exits_as_a_shell_would_and_says_what_it_lacks() {
    let m = Machine::new();
    let shop = m.project("shop");
    let (started, queued) = (shop.issue("One"), shop.issue("Two"));
    m.started(&started);
    m.cli(format!("exec {started} -- sh -c")).arg("kill -9 $$").exits(137);
    for (words, code, said) in [
        (format!("{started} -- absent"), 127, "absent"),
        (format!("{started} -- ./.git"), 126, ".git"),
        (format!("{started} --"), 2, "needs a command"),
        (format!("{started} ls"), 2, "put -- before"),
        (format!("{started} ls -l"), 2, "put -- before"),
        ("-- ls".into(), 2, "needs ID"),
        (format!("{queued} -- ls"), 3, "no worktree"),
    ] {
        assert_mentions(&m.cli(format!("exec {words}")).exits(code).stderr, &[said]);
    }
}

#[test]
fn exec_leaves_ctrl_c_to_its_command_and_passes_a_stop_on() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.started(&issue);
    let script =
        "trap 'echo caught' INT; trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done";
    let job = m.cli(format!("exec {issue} -- sh -c")).arg(script).spawn();
    eventually("both are ready", || {
        job.said_so_far().contains("ready") && job.process().catches(Signal::SIGTERM)
    });
    job.interrupt();
    eventually("the command has the interrupt", || job.said_so_far().contains("caught"));
    job.process().signal(Signal::SIGTERM);
    job.exits(9);
}
