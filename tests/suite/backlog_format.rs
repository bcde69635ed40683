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
