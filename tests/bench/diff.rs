//! Reading a large change.

use crate::figure::Figure;
use crate::measure::{race_commands, run};
use crate::support::*;

const FILES: usize = 1000;

/// A third of the files are committed, and the rest are edited in the worktree.
pub fn of_many_files() -> Vec<Figure> {
    let m = Machine::offline();
    m.script("exit 0");
    let content: String = (0..100).map(|line| format!("The text of line {line}.\n")).collect();
    let names: Vec<String> = (0..FILES).map(|n| format!("folder{}/file{n}", n % 20)).collect();
    let backlog = todo(&["US-1 Change everything"]);
    let mut files = vec![("BACKLOG.md", backlog.as_str())];
    files.extend(names.iter().map(|name| (name.as_str(), content.as_str())));
    m.notes_with(&files);
    let worktree = m.reach("local:notes#US-1", "awaiting_review").worktree();
    for (place, name) in names.iter().enumerate() {
        write(worktree.join(name), content.replace("0.", &format!("0, in {name}.")));
        if place == FILES / 3 {
            git(&worktree, &["commit", "--quiet", "--all", "--message=A third"]);
        }
    }

    let mut plain = m.command(m.bin.join("git"));
    plain.current_dir(&worktree).args(["diff", "--merge-base", "main"]);
    let mut sides = [m.release("robot-army diff 1"), plain];
    for side in &mut sides {
        assert_eq!(run(side).matches("diff --git").count(), FILES);
    }
    vec![Figure::ratio("diff of 1,000 changed files / git diff", race_commands(31, sides), 2.0)]
}
