//! Whole backlogs, in the shapes that people give them.

use super::*;

#[test]
fn only_a_row_that_was_open_before_is_newly_done() {
    let before = "- [ ] A-1: x\n- [x] A-2: x\n- [ ] A-3: x\n";
    let marked = "- [x] A-1: x\n- [x] A-2: x\n- [ ] A-3: x\n";
    let longer = format!("{marked}- [x] A-4: x\n");
    let (old, new) = (Backlog::parse(before), Backlog::parse(&longer));
    assert_eq!(new.newly_done(&old).map(|row| &row.id).collect::<Vec<_>>(), ["A-1"]);
    assert_eq!(Backlog::rows_marked(before, marked), Some(vec!["A-1".into()]));
    assert_eq!(Backlog::rows_marked(before, &longer), None);
}

const CLEAN: &str = "# Backlog\n\n| ID | Description | Status |\n|---|---|---|\n| US-1 | Cats \
                     \\| kittens | 📋 Todo |\n| US-2 | Dogs | ✅ Done |\n";

fn read(file: &str) -> Vec<(String, String, Option<Status>)> {
    Backlog::parse(file).rows.into_iter().map(|row| (row.id, row.title, row.status)).collect()
}

#[test]
fn a_backlog_reads_the_same_however_it_is_saved() {
    let expected = [
        ("US-1".into(), "Cats | kittens".into(), Some(Status::Todo)),
        ("US-2".into(), "Dogs".into(), Some(Status::Done)),
    ];
    for file in [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\n\n"),
        "STATUS | **id** | Title\n:--|--|--:\nTODO|`US-1`|Cats \\| kittens\n||||\ndone \
         (May)|US-2|Dogs"
            .into(),
        format!(
            "{CLEAN}\n````\n```\n{}````\n<!--\n| US-8 | x | Todo |\n-->",
            CLEAN.replace("US-", "EG-")
        ),
        format!("{CLEAN}\n| Name | Age | Note |\n|-|-|-|\n| Rex | 3 | Todo |"),
        "- [ ] US-1: Cats | kittens\n* [X] **US-2**: Dogs".into(),
    ] {
        assert_eq!(read(&file), expected, "{file}");
        assert_eq!(Backlog::parse(&file).problems, []);
    }
}

#[test]
fn a_bad_row_is_reported_with_its_line_and_the_rest_stand() {
    let backlog = Backlog::parse(&format!(
        "{CLEAN}| us-1 | Again | Todo |\n| US-3 | Odd | Todoish |\n| ../x | Out | Todo |\n| \
         US-4 | Fine | Todo |"
    ));
    let lines: Vec<usize> = backlog.problems.iter().map(|problem| problem.line).collect();
    assert_eq!(lines, [7, 8, 9]);
    assert_eq!(backlog.row("US-3").unwrap().status, None);
    assert_eq!(backlog.row("US-4").unwrap().status, Some(Status::Todo));
}

#[test]
fn a_row_is_marked_done_in_its_own_style() {
    for (todo, done) in [
        ("📋 Todo", "✅ Done"),
        ("TODO", "DONE"),
        ("**to do** (soon)", "**done** (soon)"),
        ("🔨 In Progress", "✅ Done"),
        ("📋", "✅"),
    ] {
        let file = |status: &str| {
            format!(
                "\u{feff}|ID|Description|Status|\r\n|-|-|-|\r\n| A-1 | Todo list |  {status} \
                 |\r\n| A-2 | x | {todo} |\r\n"
            )
        };
        assert_eq!(Backlog::with_done(&file(todo), &["A-1"]), Some(file(done)));
        assert_eq!(Backlog::with_done(&file(done), &["A-1", "B-9"]), None);
    }
    assert_eq!(Backlog::with_done("- [ ] A-1: x\n", &["A-1"]).unwrap(), "- [x] A-1: x\n");
}

#[test]
fn links_epics_and_tags_are_read() {
    let file = "## Epic: Shop\n### Feature: Cart\n| Story | Description | Status \
                |\n|-|-|-|\n| [FIX-1](a/b.md) | Mend it `depends-on:US-1, US-2` \
                scope:src/**,x est_min:20 | Todo |";
    let row = &Backlog::parse(file).rows[0];
    assert_eq!(
        (row.title.as_str(), row.story.as_deref(), row.tags.epic.as_deref()),
        ("Mend it", Some("a/b.md"), Some("Shop"))
    );
    assert_eq!(
        (row.depends_on.join(" "), row.tags.scope.join(" "), row.tags.estimate_minutes),
        ("US-1 US-2".into(), "src/** x".into(), Some(20))
    );
    assert_eq!(&file[row.status_span.clone()], "Todo");
}

const HEAD: &str = "| ID | Description | Status |\n|-|-|-|\n";

/// Each Todo row as `id title`, and then `<` and what it depends on.
fn open_rows(file: &str) -> Vec<String> {
    let rows = Backlog::parse(file).rows.into_iter();
    let shown = |row: Row| {
        let waits: String = row.depends_on.iter().map(|id| format!(" <{id}")).collect();
        format!("{} {}{waits}", row.id, row.title)
    };
    rows.filter(|row| row.status == Some(Status::Todo)).map(shown).collect()
}

fn problems(file: &str) -> Vec<(usize, problem::Kind)> {
    Backlog::parse(file).problems.into_iter().map(|it| (it.line, it.kind)).collect()
}

#[test]
fn every_shape_gives_the_same_row() {
    for file in [
        "| Ticket | Title | Depends on | State |\n|-|-|-|-|\n| #A-2 | Pay | A-1 | Open |",
        "| # | Task | Status | Deps | Title |\n|-|-|-|-|-|\n| 1 | A-2 | [ ] | A-1 | Pay |",
        "| Task | Status |\n|-|-|\n| **A-2** Pay depends-on:A-1 | ⬜ |",
        "| ID | Title | Status | Notes |\n| A-2 | Pay | ~~Hold~~ Todo | *depends-on:A-1* |",
        "|ID|Title|Status|\n|-|-|-|\n|**Phase 1**|||\n|A-2|Pay ~~later~~ depends-on:A-1|Todo|\n|-|-|-|",
        "<details>\n<summary>Now</summary>\n- [ ] A-2 Pay\n  - depends-on:A-1\n</details>",
        "12)\u{a0}[\u{a0}]\u{a0}`A-2`\u{a0}Pay depends-on:A-1",
        "Text\n\n    - [ ] A-2: Pay depends-on:A-1",
        "Like this:\n    ```\n    - [ ] EG-1: x\n    ```\n- [ ] A-2: Pay depends-on:A-1",
        "- Shop\n  -[] A-2 — Pay<br>depends-on:A-1",
        "- [x] A-1: Cart\n- [ ] A-2: Pay\n  Blocked by A-1, and it depends on UTF-8.",
    ] {
        assert_eq!(open_rows(file), ["A-2 Pay <A-1"], "{file}");
        assert_eq!(problems(file), [], "{file}");
        let marked = Backlog::with_done(file, &["A-2"]).unwrap();
        assert_eq!(Backlog::parse(&marked).row("A-2").unwrap().status, Some(Status::Done));
    }
}

#[test]
fn what_is_struck_out_never_starts_but_still_counts_as_done() {
    for struck in [
        "| ~~A-1~~ | ~~Drop~~ | ~~Todo~~ |",
        "| ~~A-1~~ | Drop | Todo |",
        "| A-1 | ~~Drop~~ | Todo |",
        "| ~~A-1 | Drop | Todo~~ |",
        "\n| ~~A-1 | Drop | Todo~~ |",
        "- [ ] ~~A-1: Drop\n  it all~~\n  - [ ] and this",
        "- [ ] ~~A-1~~ Drop",
        "- [ ] A-1: ~~Drop~~",
        "- ~~[ ] A-1: Drop~~",
        "- [ ] A-1: ~~Drop~~ (not needed)",
        "- [ ] ~~A-1: Drop~~\n  - [ ] A-2: and this",
        "## ~~Old epic~~\n- [ ] A-1: Drop",
    ] {
        let file = format!("{HEAD}{struck}\n");
        assert_eq!((open_rows(&file), problems(&file)), (vec![], vec![]), "{struck}");
    }
    for done in ["| ~~A-1~~ | ~~Cart~~ | Done |", "- [x] ~~A-1: Cart~~"] {
        let expected = ("A-1".into(), "Cart".into(), Some(Status::Done));
        assert_eq!(read(&format!("{HEAD}{done}")), [expected]);
    }
    assert_eq!(open_rows("- [ ] A-1: About ~5 or ~6~ files"), ["A-1 About ~5 or ~6~ files"]);
}

#[test]
fn an_open_box_is_held_back_by_its_heading_its_parent_or_a_line_under_it() {
    let file = "## Testing\n- [ ] A-1: a\n- [>] A-2: b\n  - [ ] A-3: c\n- [ ] A-4: d\n  - Status: blocked\n\
                ## ⛔ Blocked\n### Cart\n- [ ] A-5: e\n- [x] A-6: f\n## In progress\n- [ ] A-7: g\n\
                ## Blocked users\n- [ ] A-8: h\n";
    assert_eq!(open_rows(file), ["A-1 a", "A-8 h"]);
    assert_eq!(Backlog::parse(file).row("A-6").unwrap().status, Some(Status::Done));
}

#[test]
fn a_column_of_dependencies_is_known_by_any_of_its_names() {
    for name in ["depends_on", "Depends On:", "Depends on (IDs)", "Blockers", "Requires", "After"] {
        let file = format!("|ID|Task|Status|{name}|\n|-|-|-|-|\n|A-1|a|Hold||\n|A-2|b|Todo|A-1|");
        assert_eq!(open_rows(&file), ["A-2 b <A-1"], "{name}");
    }
    let file = "|ID|Task|Status|After|\n|-|-|-|-|\n|A-1|a|Todo|It is faster|";
    assert_eq!(open_rows(file), ["A-1 a"]);
}

#[test]
fn a_row_has_its_other_columns_or_its_nested_lines_and_no_other_rows() {
    let file = "| ID | Title | Description | Status |\n|-|-|-|-|\n| A-1 | a<br>b | c | Todo | d |\n\n\
                1. [ ] A-2: e\nf\n  - [ ] UX-G g\n  - [ ] A-3: h\n    - i\n\n   ```\n   - [ ] A-4: j\n   \
                ```\n\nk\n";
    let details: Vec<String> = Backlog::parse(file).rows.into_iter().map(|it| it.details).collect();
    assert_eq!(details[0], "Title: a\nb\nd");
    assert_eq!(details[1], "f\n  - [ ] UX-G g\n   ```\n   - [ ] A-4: j\n   ```");
    assert_eq!(details[2..], ["    - i"]);
}

#[test]
fn open_work_that_gives_no_row_gives_a_problem() {
    use problem::Kind::*;
    for (file, line, kind) in [
        ("- [x] Old\n- [ ] P2 Export\n  - [ ] as CSV", 2, NoId),
        ("|ID|Task|Status|\n|-|-|-|\n||Export|Todo|", 3, NoId),
        ("# Plan\n- Export\n  - as CSV", 2, Bullet),
        ("- [ ] A-1: x\n\n## Notes\n- y\n## Next\n- Export", 6, Bullet),
        ("- [ ] A-1: x\n- A-1 again\n- A-2 Export", 3, Bullet),
        ("> - [ ] A-1: Export", 1, QuotedBox),
        ("## A-1: x\nStatus: done\n## A-2: Export\n### Why\n## A-3: y\n- [ ] A-3: y", 3, Heading),
        ("|Feature|Status|\n|-|-|\n|Old|Done|\n|CSV export|Planned|", 4, NoIdColumn),
        ("|ID|Tarea|Estado|\n|-|-|-|\n|A-1|Exportar|Pendiente|", 3, NoStatusColumn),
        ("|ID|Status|\n|-|-|\n### More\n|A-1|Todo|", 4, NoHeader),
        ("- [ ] A-1: x\n```\ncode\n- [ ] A-2: Export", 2, Unclosed),
        ("<!-- note\n- [ ] A-2: Export", 1, Unclosed),
        ("# Plan\n\nExport the data.", 3, NoRows),
        ("|Номер|Задача|\n|-|-|\n|1|Экспорт|", 3, NoRows),
        ("- [x] A-1: x\n\n|#|Feature|Effort|\n|-|-|-|\n|1|Export|2h|", 5, NoStatusColumn),
        ("- [x] A-1: x\n## Open bugs\n|What|Where|\n|-|-|\n|Crash|Cart|", 5, NoStatusColumn),
        ("- [x] A-1: x\n## Dark mode\n**Status**: Open\n- Black", 2, Heading),
        ("- [x] A-1: x\n### [ ] Export\n### [x] Import", 2, Heading),
        ("- [x] A-1: x\n\n**A-2**: Export", 3, Paragraph),
        ("## Done\n- [ ] A-1: x", 2, OpenAmongDone),
        ("# Plan\r- [ ] A-1: x\r- [ ] A-2: y\r", 1, OldLineEnds),
    ] {
        assert_eq!(problems(file), [(line, kind)], "{file}");
    }
    for quiet in ["", "# Plan\n", HEAD, "|Status|Description|\n|-|-|\n|Todo|Not begun|"] {
        assert_eq!(problems(quiet), [], "{quiet}");
    }
}

#[test]
fn problems_with_one_remedy_share_a_sentence() {
    let backlog = Backlog::parse("- [ ] a\n- [ ] A-1: b\n- [ ] A-1: c\n- [ ] d\n");
    let sentences = problem::describe(&backlog.problems, "TODO.md");
    assert!(sentences[0].starts_with("TODO.md: line 1 and 1 more: a task with no id"));
    assert!(sentences[1].starts_with("TODO.md: line 3: A-1 repeats line 2"));
    assert_eq!(sentences.len(), 2);
}

#[test]
fn a_row_that_the_first_release_could_not_start_is_newly_readable() {
    let file = format!(
        "{HEAD}| OLD-1 | x | 📋 Todo |\n\n| **OLD-2** | x depends-on:OLD-3 | to do |\n\
         | OLD-3 | x | Done |\n| NEW-1 | x | pending |\n| #NEW-2 | x | Todo |\n\
         | NEW-3 | x | complete |\n| NEW-4 | x depends-on:NEW-3 | Todo |\n\
         | NEW-5 | x depends-on:**OLD-3** | Todo |\n| NEW-6 | x | ~~Hold~~ Todo |\n\n\
         |Ticket|Status|\n|-|-|\n|NEW-7|Todo|\n\n\
         - [ ] OLD-4: x\n- [ ] NEW-8 x\n1. [ ] NEW-9: x\n"
    );
    let backlog = Backlog::parse(&file);
    assert_eq!(backlog.rows.len(), 13);
    for row in &backlog.rows {
        assert_eq!(backlog.is_newly_readable(row), row.id.starts_with("NEW"), "{}", row.id);
    }
}
