//! What `onboard` proposes for a repository, and writing that into the config. It reads the base's
//! commit and the names of the clone's ignored files, and runs nothing of the repository's.

use anyhow::{Context, Result};
use serde::Serialize;

use crate::audit::Record;
use crate::config::edit::{self, ConfigFile};
use crate::config::values::{Action, Step};
use crate::model::proposal::{self, Proposal, Tree};
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ports::{self, git::Git};
use crate::sys::env;
use crate::sys::lock::Lock;

const LARGEST_FILE: usize = 64 << 20;

/// What the repository calls for, less what the config already has.
#[derive(Serialize)]
pub struct Offer {
    #[serde(flatten)]
    pub proposal: Proposal,
    /// Whether it has been written into the config.
    pub adopted: bool,
}

pub fn offer(ctx: &Ctx, repo: &Repo, commit: &str) -> Result<Offer> {
    let git = ctx.ports.git(repo);
    // A repository can be approved without a proposal.
    let mut proposal = from_files(&git, commit).unwrap_or_else(|error| Proposal {
        notes: vec![format!("no steps or gates can be proposed: {error:#}")],
        ..Proposal::default()
    });
    if !proposal.is_empty() {
        leave_out_what_is_set(ctx, repo, &mut proposal)?;
    }
    if !proposal.is_empty() {
        for program in proposal.programs.iter().filter(|name| env::which(name).is_none()) {
            proposal.notes.push(format!("{program} is not on your PATH; install it first"));
        }
    }
    Ok(Offer { proposal, adopted: false })
}

fn from_files(git: &Git, commit: &str) -> Result<Proposal> {
    Ok(proposal::propose(&read_tree(git, commit)?, &local_files(git)?))
}

fn read_tree(git: &Git, commit: &str) -> Result<Tree> {
    let mut tree = Tree::default();
    for (path, _) in git.files_in(commit, &[])? {
        let mut content = Vec::new();
        if proposal::is_worth_reading(&path) {
            content = git.committed(commit, &path, LARGEST_FILE)?.unwrap_or_default();
        }
        tree.insert(path, String::from_utf8_lossy(&content).into());
    }
    Ok(tree)
}

fn local_files(git: &Git) -> Result<Vec<String>> {
    if git.is_bare()? {
        return Ok(Vec::new());
    }
    let mut paths = git.ignored_files()?;
    // A link named .env may lead to a virtualenv.
    paths.retain(|path| proposal::is_local_setting(path) && git.folder.join(path).is_file());
    Ok(paths)
}

/// A repository's own key takes the place of the general one, so that counts as set too, unless it
/// is empty, as `init` writes it.
fn leave_out_what_is_set(ctx: &Ctx, repo: &Repo, proposal: &mut Proposal) -> Result<()> {
    let file = ConfigFile::read(&ctx.config.file)?;
    let set_steps = ctx.config.post_create(&repo.key);
    let has_steps = file.sets(&repo.key, "post_create") || !set_steps.is_empty();
    if proposal.post_create.iter().all(|step| set_steps.iter().any(|set| is_same(step, set))) {
        proposal.post_create.clear();
    }
    if has_steps && !proposal.post_create.is_empty() {
        // The gates may need what these would have installed.
        let steps: Vec<String> = proposal.post_create.drain(..).map(|it| it.to_string()).collect();
        proposal.notes.push(format!(
            "the config already sets its post_create, which stays; see that it does as much as {}",
            steps.join(", ")
        ));
    }
    let set_gates = &ctx.config.of(&repo.key).build.gates;
    let has_gates = file.sets(&repo.key, "gates") || !set_gates.is_empty();
    if proposal.gates.iter().all(|gate| set_gates.contains(gate)) {
        proposal.gates.clear();
    }
    if has_gates && !proposal.gates.is_empty() {
        proposal.gates.clear();
        proposal.notes.push("the config already sets its gates, which stay".into());
    }
    Ok(())
}

fn is_same(proposed: &proposal::Step, set: &Step) -> bool {
    match (proposed, &set.action) {
        (proposal::Step::Run(line), Action::Run(set_line)) => line == set_line,
        (proposal::Step::Copy(path), Action::Copy(set_path)) => path == set_path,
        _ => false,
    }
}

impl Offer {
    /// What the user reads before the question. It is empty if there is nothing to say.
    pub fn describe(&self, repo: &Repo) -> String {
        let mut text = String::new();
        if !self.proposal.is_empty() {
            let section = edit::as_section(&repo.key, &self.proposal);
            text += &format!("\nIts files suggest these settings:\n\n{section}");
        }
        if !self.proposal.notes.is_empty() {
            text.push('\n');
        }
        for note in &self.proposal.notes {
            text += &format!("Note: {note}.\n");
        }
        text
    }

    /// The user must have agreed. The file is read again, since the question may have stood long.
    pub fn adopt(&mut self, ctx: &Ctx, repo: &Repo) -> Result<()> {
        let file = &ctx.config.file;
        let _alone = Lock::take(&ctx.config.state.lock("config"))?;
        let record = Record::new("config.adopt").repo(&repo.key).target(file.display());
        let written = ctx.log.act(record.with(serde_json::to_value(&self.proposal)?), |_| {
            ConfigFile::read(file)?.adopt(&repo.key, &self.proposal, &ports::choices())
        });
        written.with_context(|| {
            format!(
                "{} is left as it was; add the settings by hand, and onboard without --adopt",
                file.display()
            )
        })?;
        self.adopted = true;
        Ok(())
    }

    /// What became of it, and what to do next. `was_wanted` is whether `--adopt` was given.
    pub fn outcome(&self, ctx: &Ctx, repo: &Repo, was_wanted: bool) -> Option<String> {
        let key = text::command_line(&[&repo.key]);
        if self.adopted {
            let file = ctx.config.file.display();
            Some(format!("The settings are in {file}. `robot-army doctor --try {key}` tries them."))
        } else if !self.proposal.is_empty() {
            Some(format!("`robot-army onboard {key} --adopt` writes the suggested settings."))
        } else {
            was_wanted.then(|| "There is nothing to adopt, so the config is as it was.".into())
        }
    }
}
