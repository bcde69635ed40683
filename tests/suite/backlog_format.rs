//! Backlogs as people write them.

use crate::support::*;

/// The ref and title of each queued item.
fn queued(m: &Machine) -> Vec<String> {
    let ready = m.items().into_iter().filter(|item| item["state"] == "ready");
    let mut rows: Vec<String> =
        ready.map(|item| format!("{} {}", text(&item["ref"]), text(&item["title"]))).collect();
    rows.sort();
    rows
}

#[test]
fn every_spelling_of_the_same_backlog_reads_the_same() {
    let plain = todo(&[r"US-1 Cats \| kittens", "US-2 Dogs"]);
    let [pets, dogs] = [r"US-1 Cats \| kittens", "[US-2](dogs.md) Dogs"].map(|row| todo(&[row]));
    for backlog in [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("## Epic: Small\n\n{pets}\n## Epic: Large\n\n{dogs}| US-3 | Begun | 🔨 In Progress |\n| US-4 | No | Cut |\n"),
        "STATUS | description | Id\n--:|:-:|---\nTODO | Cats \\| kittens | US-1\n| | |\ntodo | Dogs | US-2".into(),
        format!("{plain}| IDEA-1 | Ferrets | Todo |\n\n~~~\n{}~~~\n", todo(&["US-9 An example"])),
        "- [ ] US-1: Cats | kittens\n- [x] US-7: Fish\n- [ ] buy milk\n- [ ] US-2: Dogs\n".into(),
    ] {
        let m = Machine::offline();
        m.notes_with(&[("BACKLOG.md", &backlog), ("dogs.md", "Woof.")]);
        m.ok("poll");
        assert_eq!(queued(&m), ["US-1 Cats | kittens", "US-2 Dogs"], "{backlog}");
    }
}

#[test]
fn fixes_go_first_then_stories_then_refactorings() {
    let m = Machine::offline();
    m.script("true");
    m.notes(&todo(&["REFACTOR-1 Tidy", "US-1 Add", "FIX-1 Mend"]));
    m.started("local:notes#REFACTOR-1");
    let order: Vec<String> = m.launches().iter().map(Launch::item).collect();
    assert_eq!(order, ["FIX-1", "US-1", "REFACTOR-1"].map(|id| format!("local:notes#{id}")));
}

#[test]
fn a_linked_story_joins_the_prompt_as_committed_and_fenced() {
    let m = Machine::offline();
    let clone = m.notes_with(&[
        ("BACKLOG.md", &todo(&["[US-1](stories/pets.md#cats) Cats"])),
        ("stories/pets.md", "They need feeding."),
    ]);
    write(clone.join("stories/pets.md"), "Not committed.");
    assert_fenced(&m.started("local:notes#US-1").prompt, "They need feeding.");
}

#[test]
fn a_story_link_reaches_nothing_outside_the_repository() {
    let m = Machine::offline();
    write(m.home.join("diary.md"), "Dear diary.");
    let clone =
        m.notes(&todo(&["[US-1](../diary.md) Up and out", "[US-2](link.md) Through a link"]));
    std::os::unix::fs::symlink("../diary.md", clone.join("link.md")).unwrap();
    git(&clone, &["add", "link.md"]);
    commit(&clone, &[]);
    for id in ["US-1", "US-2"] {
        assert_omits(&m.cli(format!("prompt local:notes {id}")).output().said(), &["Dear diary."]);
    }
}

#[test]
fn a_repeated_id_and_an_unknown_status_are_reported_by_line_and_the_rest_go_on() {
    let m = Machine::offline();
    m.notes(
        &(todo(&["US-1 Cats", "US-1 Again"])
            + "| US-2 | Dogs | Soonish |\n| US-3 | Fish | Todo |\n"),
    );
    let said = m.cli("poll").output().said();
    assert_eq!(queued(&m), ["US-1 Cats", "US-3 Fish"]);
    assert_in_order(&said, &["line 4", "US-1", "line 5", "Soonish"]);
    assert_mentions(&(m.ok("status") + &m.ok("anomalies")), &["line 4"]);
}

#[test]
fn a_file_over_8_mib_is_refused_and_what_was_queued_is_not_forgotten() {
    let m = Machine::offline();
    let clone = m.notes(&todo(&["US-1 Cats"]));
    m.ok("poll");
    commit(&clone, &[("BACKLOG.md", &(todo(&["US-2 Dogs"]) + &"\n".repeat(8 << 20)))]);
    assert_mentions(&m.cli("poll").output().said(), &["8 MiB"]);
    assert_eq!(queued(&m), ["US-1 Cats"]);
}

#[test]
fn the_agent_is_told_its_whole_row_and_the_sections_that_it_links_to() {
    let m = Machine::offline();
    m.notes_with(&[
        (
            "BACKLOG.md",
            "| Ticket | Task | Acceptance | Status |\n|-|-|-|-|\n\
             | [A-1](our%20plan.md#caf%C3%A9) | Export | Opens in Excel | Open |\n\n\
             1. [ ] **A-2** Search, as [drawn](#the-search)\n   - [ ] By prefix\n\n\
             ## The search\nOne field.\n## The rest\nNobody's.\n",
        ),
        ("our plan.md", "# Plan\n## Café\nUse semicolons.\n## Bar\nUse commas.\n"),
    ]);
    let [export, search] = ["A-1", "A-2"].map(|id| m.ok(format!("prompt local:notes {id}")));
    assert_fenced(&export, "Acceptance: Opens in Excel");
    assert_fenced(&export, "Use semicolons.");
    assert_omits(&export, &["commas", "prefix"]);
    assert_mentions(&search, &["By prefix", "One field."]);
    assert_omits(&search, &["Excel", "Nobody's"]);
}

#[test]
fn onboard_status_and_doctor_each_name_the_open_work_that_cannot_be_read() {
    let m = Machine::offline();
    let clone = m.notes("- [ ] US-1: Cats\n");
    commit(&clone, &[("BACKLOG.md", "- [ ] US-1: Cats\n- [ ] Dogs\n- [ ] Fish\n")]);
    m.ok("poll");
    for verb in ["status", "doctor", "onboard local:notes --yes"] {
        let said = m.cli(verb).output().said();
        assert_in_order(&said, &["BACKLOG.md: line 2 and 1 more", "backlog number"]);
    }
}

#[test]
fn a_number_that_could_be_an_issues_is_not_dropped_in_silence() {
    let m = Machine::new();
    m.project_with(
        "shop",
        &[("BACKLOG.md", "| # | Task | Status |\n|-|-|-|\n| 7 | Pay | Todo |\n")],
    );
    m.set_for("acme/shop", "backlog = 'BACKLOG.md'");
    m.ok("poll --all");
    assert!(m.items().is_empty());
    assert_in_order(&m.ok("status"), &["line 3", "an issue's"]);
}

#[test]
fn numbering_asks_first_inserts_only_ids_and_never_gives_out_a_used_one() {
    let m = Machine::offline();
    let clone = m.notes("- [ ] T-1: Gone since\n");
    m.ok("poll");
    let backlog = "\u{feff}# Plan\r\n- [ ] Cats\r\n  - [ ] Fed\r\n- [x] Old\r\n- Dogs";
    commit(&clone, &[("BACKLOG.md", backlog), ("src/a.txt", "")]);
    let number = |words: &str| m.cli(format!("backlog number {words}")).inside(&clone.join("src"));

    let declined = number("").input("n\n").output();
    assert_mentions(&declined.said(), &["- [ ] T-2: Cats", "declined"]);
    assert_eq!(read(clone.join("BACKLOG.md")), backlog);

    let written = number("--bullets --json").input("y\n").exits(0).json();
    assert_eq!(written["lines"][1], json!({"line": 5, "text": "- [ ] T-3: Dogs"}));
    let expected = backlog.replace("Cats", "T-2: Cats").replace("Dogs", "[ ] T-3: Dogs");
    assert_eq!(read(clone.join("BACKLOG.md")), expected);
    assert_mentions(&number("../BACKLOG.md").exits(0).said(), &["nothing to number"]);

    commit(&clone, &[("BACKLOG.md", &expected)]);
    m.ok("poll");
    assert_eq!(queued(&m), ["T-2 Cats", "T-3 Dogs"]);
}

#[test]
fn after_an_upgrade_newly_readable_rows_wait_until_onboard_has_listed_them() {
    let m = Machine::offline();
    m.notes(&(todo(&["US-1 Cats"]) + "| US-2 | Dogs | pending |\n\n- [ ] **US-3** Fish\n"));
    let database = rusqlite::Connection::open(m.state.join("state.db")).unwrap();
    database.execute("DELETE FROM notes WHERE key LIKE 'live/every-row/%'", []).unwrap();
    m.ok("poll");
    assert_eq!(queued(&m), ["US-1 Cats"]);
    assert_in_order(&m.ok("status"), &["held", "US-2", "US-3", "onboard local:notes"]);

    let declined = m.cli("onboard local:notes").input("n\n").output();
    assert_in_order(&declined.said(), &["held", "US-2  Dogs", "US-3  Fish"]);
    m.ok("poll --all");
    assert_eq!(queued(&m), ["US-1 Cats"]);

    m.cli("onboard local:notes").input("y\n").exits(0);
    m.ok("poll");
    assert_eq!(queued(&m), ["US-1 Cats", "US-2 Dogs", "US-3 Fish"]);
    assert_omits(&m.ok("status"), &["held"]);
}
