//! The user during a soak: asks for work, merges what is ready, and restarts an interactive item
//! whose own session was killed. Anything else that needs a verb fails the soak.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::*;
use crate::support::trello::Trello;

const UNATTENDED: &str = "mode = 'unattended'
    agent = 'claude'
    profile = 'verified'
    review = 'self'
    gates = ['! ls work/*/fault']";

#[derive(PartialEq)]
enum Place {
    Issue(usize),
    Card,
    AttendedRow,
    MergedRow,
}

/// Writes to GitHub go out a second apart, so most items are rows of a backlog.
fn place_of(item: usize) -> Place {
    match item % 25 {
        0 => Place::Issue(0),
        1 | 9 | 15 | 22 => Place::Issue(1),
        4 | 17 => Place::Issue(2),
        6 => Place::Card,
        2 | 12 | 20 => Place::AttendedRow,
        _ => Place::MergedRow,
    }
}

/// `name` is an item's, or its repository's.
pub fn is_interactive(name: &str) -> bool {
    name.contains("attended")
}

pub struct People {
    /// Interactive; unattended with pull requests that merge themselves; unattended onto the base.
    pub projects: [Project; 3],
    /// Interactive, and unattended.
    pub backlogs: [PathBuf; 2],
    pub cards: usize,
    pub verbs: BTreeMap<&'static str, usize>,
    trello: Trello,
    asked: usize,
}

impl People {
    pub fn arrive(m: &Machine, items: usize) -> People {
        let projects = ["attended", "pulls", "merges"].map(|name| m.project(name));
        let backlogs = [("attended", Place::AttendedRow), ("merges", Place::MergedRow)].map(
            |(name, place)| {
                let rows: Vec<String> = (0..items)
                    .filter(|&n| place_of(n) == place)
                    .map(|n| format!("US-{n} Task {n}"))
                    .collect();
                let clone = m.home.join(name);
                git(&m.home, &["init", "--quiet", "--initial-branch=main", name]);
                commit(
                    &clone,
                    &[("BACKLOG.md", &todo(&rows.iter().map(String::as_str).collect::<Vec<_>>()))],
                );
                m.approve(&clone);
                clone
            },
        );
        for project in &projects {
            git(&project.folder, &["config", "core.logAllRefUpdates", "true"]);
        }
        m.set_for("acme/attended", "host = 'tmux'");
        m.set_for("acme/pulls", &format!("{UNATTENDED}\nauto_merge = true"));
        m.set_for("acme/merges", &format!("{UNATTENDED}\ndeliver = 'merge'"));
        m.set_for("local:merges", UNATTENDED);
        let trello = m.trello();
        m.set("trello.poll_seconds = 1");
        People { projects, backlogs, trello, cards: 0, verbs: BTreeMap::new(), asked: 0 }
    }

    /// Returns once every item is done and every kill and outage has come.
    pub fn work(&mut self, soak: &Soak, random: &mut Rng) {
        let (items, mut progressed) = (soak.plan.items, Instant::now());
        while soak.finished.load(SeqCst) < items
            || soak.kills.load(SeqCst) < items * KILLS_PER_ITEM
            || !soak.are_outages_over.load(SeqCst)
        {
            while self.asked < items.min(soak.finished.load(SeqCst) + WINDOW) {
                self.ask();
            }
            self.label_filed_cards();
            assert!(soak.m.github.complaints().is_empty());
            sleep(Duration::from_millis(200));
            let Some(status) = soak.attempt("status --all --json") else { continue };
            let status: Value = serde_json::from_str(&status).unwrap();
            let (done, open): (Vec<Item>, Vec<Item>) = list(&status["items"])
                .iter()
                .cloned()
                .map(Item)
                .partition(|item| item["state"] == "done");
            if soak.finished.swap(done.len(), SeqCst) < done.len() {
                progressed = Instant::now();
            }
            assert!(
                progressed.elapsed() < PATIENCE,
                "stuck after {} kills:\n{}",
                soak.kills.load(SeqCst),
                soak.m.ok("status").split("Finished").next().unwrap()
            );
            assert_eq!(status["paused"], false, "dispatch has paused");
            for item in &open {
                match text(&item["state"]) {
                    "interrupted" => {
                        self.revive(soak, ["resume", "restart"][random.usize(..2)], item)
                    }
                    "failed" => self.revive(soak, "retry", item),
                    "awaiting_review" => self.merge(item),
                    _ => {}
                }
            }
        }
    }

    /// Rows are in their backlogs from the start.
    fn ask(&mut self) {
        let title = format!("Task {}", self.asked);
        match place_of(self.asked) {
            Place::Issue(project) => drop(self.projects[project].issue(&title)),
            Place::Card => {
                self.trello.card(&title, "robot-army: acme/attended");
                self.cards += 1;
            }
            Place::AttendedRow | Place::MergedRow => {}
        }
        self.asked += 1;
    }

    fn label_filed_cards(&self) {
        let unlabelled = |issue: &Issue| issue.read(|issue| issue.labels.is_empty());
        for issue in self.projects[0].issues().into_iter().filter(unlabelled) {
            issue.label(github::LABEL);
        }
    }

    fn revive(&mut self, soak: &Soak, verb: &'static str, seen: &Item) {
        let name = seen.name();
        let Some(shown) = soak.attempt(&format!("show {name} --json")) else { return };
        let item = Item(serde_json::from_str(&shown).unwrap());
        let is_killed = |session: &Value| soak.was_killed(text(&session["id"]));
        // A verb that is killed before it launches leaves a session that never ran.
        let ran = item.sessions().iter().filter(|it| !it["pid"].is_null() || is_killed(it));
        let was_killed = ran.max_by_key(|it| it["attempt"].as_u64()).is_some_and(is_killed);
        assert!(is_interactive(&name) && was_killed, "{name} needs `{verb}`: {}", item.0);
        if soak.attempt(&format!("{verb} {name}")).is_some() {
            *self.verbs.entry(verb).or_default() += 1;
        }
    }

    fn merge(&self, item: &Item) {
        let [project, ..] = &self.projects;
        let is_proposed =
            || project.pull_requests().iter().any(|pull| pull.branch() == item.branch());
        match text(&item["repo_key"]) {
            "acme/attended" if !is_proposed() => project
                .pull_request(item.branch(), &format!("Closes #{}", text(&item["ref"])))
                .merge(),
            // It may have been merged, and its branch removed, since `status` answered.
            "local:attended" => {
                drop(files::try_git(&self.backlogs[0], &["merge", "--no-edit", item.branch()]))
            }
            _ => {}
        }
    }
}
