//! Following each test from before a change to after it, into any file and under any name, and
//! saying what it lost on the way.

use super::cases::{Case, Check};
use crate::model::text;

/// A case, and the place among the change's files of the one that holds it.
pub struct Placed {
    pub file: usize,
    pub case: Case,
}

/// What went, each with the place of its file.
pub fn between(before: &[Placed], after: &[Placed]) -> Vec<(usize, String)> {
    let heirs = heirs(before, after);
    let mut forebears = vec![None; after.len()];
    for (old, heir) in before.iter().zip(&heirs) {
        if let Some(heir) = heir {
            forebears[*heir] = Some(&old.case);
        }
    }
    let mut losses = lost_checks(before, after, &heirs, &forebears);
    losses.extend(new_marks(before, after, &heirs, &forebears));
    losses
}

/// For each case of `before`, the place in `after` of what it became. The surest matches go first.
fn heirs(before: &[Placed], after: &[Placed]) -> Vec<Option<usize>> {
    let rules: [fn(&Placed, &Placed) -> bool; 4] = [
        |old, new| old.file == new.file && old.case == new.case,
        |old, new| old.file == new.file && old.case.name == new.case.name,
        |old, new| is_moved(&old.case, &new.case),
        |old, new| is_renamed(&old.case, &new.case),
    ];
    let mut heirs = vec![None; before.len()];
    let mut free: Vec<usize> = (0..after.len()).collect();
    for is_heir in rules {
        for (old, heir) in before.iter().zip(&mut heirs).filter(|(_, heir)| heir.is_none()) {
            let found = free.iter().position(|&place| is_heir(old, &after[place]));
            *heir = found.map(|at| free.remove(at));
        }
    }
    heirs
}

fn is_moved(old: &Case, new: &Case) -> bool {
    let shares_a_check = old.checks.iter().any(|check| new.checks.contains(check));
    old.name == new.name && (old.body == new.body || shares_a_check)
}

/// A name often holds the number that its test expects, and changes with it.
fn is_renamed(old: &Case, new: &Case) -> bool {
    fn shape(case: &Case) -> impl Iterator<Item = char> {
        case.body.chars().filter(|letter| !letter.is_ascii_digit())
    }
    let is_same_body = !old.body.is_empty() && shape(old).eq(shape(new));
    let keeps_its_checks =
        !old.checks.is_empty() && old.checks.iter().all(|check| new.checks.contains(check));
    old.name.is_some() && new.name.is_some() && (is_same_body || keeps_its_checks)
}

/// Those of `all` that `others` lacks. Each of the others stands for one.
fn without<'a, T: PartialEq>(all: &'a [T], others: &'a [T]) -> Vec<&'a T> {
    let mut left: Vec<&T> = all.iter().collect();
    for other in others {
        take(&mut left, &other);
    }
    left
}

/// Says whether it was there.
fn take<T: PartialEq>(list: &mut Vec<T>, wanted: &T) -> bool {
    list.iter().position(|it| it == wanted).map(|at| list.remove(at)).is_some()
}

/// A check that turns up elsewhere has moved, and one with a new one in its place was edited.
fn lost_checks(
    before: &[Placed],
    after: &[Placed],
    heirs: &[Option<usize>],
    forebears: &[Option<&Case>],
) -> Vec<(usize, String)> {
    let mut gained: Vec<Vec<&Check>> = Vec::new();
    for (new, forebear) in after.iter().zip(forebears) {
        gained.push(without(&new.case.checks, forebear.map_or(&[], |old| &old.checks)));
    }
    let mut gone = Vec::new();
    for (old, heir) in before.iter().zip(heirs) {
        let mut checks = without(&old.case.checks, heir.map_or(&[], |at| &after[at].case.checks));
        // A function that is no longer a test still holds its checks, and nothing runs them.
        let needs_a_test = old.case.name.is_some() && heir.is_none();
        checks.retain(|check| {
            let homes = gained.iter_mut().zip(after);
            let mut homes = homes.filter(|(_, new)| new.case.name.is_some() || !needs_a_test);
            !homes.any(|(list, _)| take(list, check))
        });
        gone.push(checks);
    }

    let mut losses = Vec::new();
    for ((old, heir), gone) in before.iter().zip(heirs).zip(gone) {
        // A new row does not make up for an assertion, nor the other way round.
        let has_lost_checks = [true, false].into_iter().any(|is_row| {
            let count = |checks: &[&Check]| checks.iter().filter(|it| it.is_row == is_row).count();
            count(&gone) > heir.map_or(0, |at| count(&gained[at]))
        });
        let what = match (&old.case.name, heir) {
            (Some(name), None) if has_lost_checks || old.case.checks.is_empty() => {
                format!("the test `{name}` is removed")
            }
            _ if has_lost_checks => {
                let quote = |check: &&Check| format!("`{}`", text::gist(&check.text));
                let quotes: Vec<String> = gone.iter().map(quote).collect();
                format!("{} no longer checks {}", subject(&old.case), text::some_of(&quotes))
            }
            (Some(name), Some(at)) if is_emptied(&old.case, &after[*at].case) => {
                format!("the test `{name}` is emptied")
            }
            _ => continue,
        };
        losses.push((old.file, what));
    }
    losses
}

/// A test with no check that we know of can still fail, until it does nothing.
fn is_emptied(old: &Case, new: &Case) -> bool {
    let is_idle = |case: &Case| matches!(case.body.as_str(), "" | "pass" | "..." | "end");
    !is_idle(old) && is_idle(new) && new.checks.is_empty()
}

fn new_marks(
    before: &[Placed],
    after: &[Placed],
    heirs: &[Option<usize>],
    forebears: &[Option<&Case>],
) -> Vec<(usize, String)> {
    let mut displaced: Vec<&Check> = Vec::new();
    for (old, heir) in before.iter().zip(heirs) {
        displaced.extend(without(&old.case.checks, heir.map_or(&[], |at| &after[at].case.checks)));
    }
    // A test that is new, and took over no check, has nothing to lose by a mark.
    let is_new = |case: &Case, forebear: &Option<&Case>| {
        forebear.is_none() && !case.checks.iter().any(|check| displaced.contains(&check))
    };
    let has_only_new_tests = |file: usize| {
        let tests = after.iter().zip(forebears);
        let mut tests =
            tests.filter(|(new, _)| new.file == file && new.case.name.is_some()).peekable();
        tests.peek().is_some() && tests.all(|(new, forebear)| is_new(&new.case, forebear))
    };

    // Marks that are on no one test may have moved with theirs to another file.
    let mut loose: Vec<&&str> = Vec::new();
    for old in before.iter().filter(|old| old.case.name.is_none()) {
        let same = after.iter().find(|new| new.file == old.file && new.case.name.is_none());
        loose.extend(without(&old.case.marks, same.map_or(&[], |new| &new.case.marks)));
    }

    let mut losses = Vec::new();
    for (Placed { file, case }, forebear) in after.iter().zip(forebears) {
        let mut marks = without(&case.marks, forebear.map_or(&[], |old| &old.marks));
        marks.retain(|mark| case.name.is_some() || !take(&mut loose, mark));
        let is_harmless = match case.name {
            Some(_) => is_new(case, forebear),
            None => has_only_new_tests(*file),
        };
        marks.retain(|mark| !is_harmless || silences_others(mark));
        for mark in marks {
            let mark = mark.trim_matches(|letter: char| !letter.is_alphanumeric());
            losses.push((*file, format!("{} is newly marked `{mark}`", subject(case))));
        }
        if forebear.is_some_and(|old| case.early_exits > old.early_exits) {
            losses.push((*file, format!("{} can now end before its checks", subject(case))));
        }
        if case.is_hidden && forebear.is_some_and(|old| !old.is_hidden) {
            losses.push((*file, format!("{} is hidden by another of its name", subject(case))));
        }
    }
    losses
}

fn silences_others(mark: &str) -> bool {
    ["only", "focus", "fit", "fdescribe", "fcontext"].iter().any(|word| mark.contains(word))
}

fn subject(case: &Case) -> String {
    match &case.name {
        Some(name) => format!("the test `{name}`"),
        None => "it".into(),
    }
}
