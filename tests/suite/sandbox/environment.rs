//! Variables, settings and logins.

use super::*;

#[test]
fn only_what_is_listed_passes_and_no_process_inside_has_more() {
    let w = strict();
    for name in
        ["CLOUD_KEY", "ANTHROPIC_API_KEY", "GITHUB_TOKEN", "WANTED", "APP_ONE", "SSH_AUTH_SOCK"]
    {
        w.set_env(name, &format!("value-of-{name}"));
    }
    w.set(
        "sandbox.pass_env = ['WANTED', 'APP_*', 'GITHUB_TOKEN']\nagents.scripted.env.OWN = 'own'",
    );
    w.set_for("local:notes", "env.PROJECT = 'project'");
    let look = r#"note $(cat /proc/*/environ | tr '\0' '\n' | grep 'value-of-\|^OWN\|^PROJECT' | sort -u)"#;
    script(&w, &format!("{BUILD}; {look}"));
    gate(&w, look);
    assert_eq!(w.merges(""), ["US-1"]);
    let agents = "APP_ONE=value-of-APP_ONE OWN=own PROJECT=project WANTED=value-of-WANTED\n";
    assert_eq!(notes(&w), format!("{agents}{}", agents.replace("OWN=own ", "").repeat(GATE_RUNS)));
    assert_eq!(w.launches()[0].env("RA_REF"), Some("US-1"));
}

#[test]
fn each_agent_gets_its_own_login_and_asks_nothing() {
    let logins = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"];
    let flags = ["bypassPermissions", "--dangerously-bypass-approvals-and-sandbox", "yolo"];
    for (index, kind) in ["claude", "codex", "gemini"].into_iter().enumerate() {
        let w = interactive();
        w.use_agent(kind);
        for name in logins {
            w.set_env(name, "made-up");
        }
        w.set_env("CODEX_HOME", w.path("codex").to_str().unwrap());
        let launch = w.started("local:notes#US-1");
        let given: Vec<_> = logins.into_iter().filter(|name| launch.env(name).is_some()).collect();
        assert_eq!(given, [logins[index]]);
        assert!(launch.has_flag(flags[index]), "{:?}", launch.arguments);
        assert_eq!(launch.env("CODEX_HOME"), None);
    }
}

#[test]
fn settings_are_copied_anew_and_no_copy_of_a_login_can_spend_it() {
    let cases = [
        (
            "claude",
            ".claude/settings.json",
            ".claude/.credentials.json",
            "claudeAiOauth",
            "refreshToken",
        ),
        ("codex", ".codex/AGENTS.md", ".codex/auth.json", "tokens", "refresh_token"),
    ];
    for (kind, settings, login, section, refresh) in cases {
        let w = interactive();
        w.use_agent(kind);
        let content =
            json!({section: {"access": "may-be-seen", refresh: "works-once"}}).to_string();
        write(w.home.join(login), &content);
        write(w.home.join("dotfiles/settings"), "the-users");
        std::os::unix::fs::symlink(w.home.join("dotfiles/settings"), w.home.join(settings))
            .unwrap();
        write(w.home.join(".claude.json"), r#"{"projects": {"/other-project": {}}}"#);
        script(
            &w,
            &format!(
                "note $(cat ~/{settings} ~/{login} ~/.claude.json)
                ln -sf ~/dotfiles/settings ~/{login}; echo planted >~/{settings}"
            ),
        );
        w.reach("local:notes#US-1", "awaiting_review");
        w.ok("restart 1");
        eventually("it has run again", || notes(&w).lines().count() == 2);
        for seen in notes(&w).lines() {
            assert_mentions(seen, &["the-users", "may-be-seen"]);
            assert_omits(seen, &["works-once", "planted", "other-project"]);
        }
        assert_eq!(
            (read(w.home.join(login)), read(w.home.join(settings))),
            (content, "the-users".into())
        );
        assert_mentions(
            &w.cli("doctor").output().said(),
            &["renewed only when you use it outside"],
        );
    }
}

#[test]
fn it_is_told_only_to_commit_and_land_opens_the_pull_request() {
    let m = Machine::new();
    confine(&m);
    let shop = m.project("shop");
    shop.issue("Fix it");
    script(&m, "save a.txt; publish && note pushed; true");
    let item = m.reach("acme/shop#1", "awaiting_review");
    let launch = &m.launches()[0];
    assert_mentions(&launch.prompt, &["Do not push"]);
    assert_eq!((launch.env("GITHUB_TOKEN"), notes(&m)), (None, String::new()));
    m.ok("land 1 --yes");
    assert_eq!(list(&m.item(1)["pull_requests"]).len(), 1, "{}", item.branch());
}
