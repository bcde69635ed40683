//! The onboarded repositories.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::View;
use super::troubles::TroubleView;
use crate::model::build::Mode;
use crate::model::repo::Repo;
use crate::model::trouble::Subject;
use crate::ports::speckit;

#[derive(Serialize)]
pub struct RepoView {
    pub repo_key: String,
    pub path: PathBuf,
    pub base_ref: String,
    pub backlog: Option<String>,
    pub agent: String,
    pub mode: Mode,
    pub held: bool,
    pub speckit: speckit::Setup,
    /// Its own, and those of its forge and of the machine's disk.
    pub troubles: Vec<TroubleView>,
}

impl View<'_> {
    pub fn repos(&self) -> Result<Vec<RepoView>> {
        let troubles = self.troubles()?;
        Ok(self.store.repos()?.into_iter().map(|repo| self.repo_among(repo, &troubles)).collect())
    }

    pub fn repo(&self, repo: Repo) -> Result<RepoView> {
        Ok(self.repo_among(repo, &self.troubles()?))
    }

    fn repo_among(&self, repo: Repo, troubles: &[TroubleView]) -> RepoView {
        let worker = &self.config.of(&repo.key).worker;
        let is_its = |trouble: &&TroubleView| {
            trouble.subject.concerns(&repo.key) || trouble.subject == Subject::disk()
        };
        RepoView {
            troubles: troubles.iter().filter(is_its).cloned().collect(),
            base_ref: self.config.base(&repo).0.into(),
            backlog: self.config.backlog(&repo).map(String::from),
            agent: worker.agent.clone(),
            mode: worker.mode,
            held: repo.held,
            speckit: speckit::Setup::of(self.config, &repo.key, &repo.path),
            repo_key: repo.key,
            path: repo.path,
        }
    }
}
