//! The onboarded repositories.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::View;
use crate::model::build::Mode;
use crate::model::repo::Repo;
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
}

impl View<'_> {
    pub fn repos(&self) -> Result<Vec<RepoView>> {
        self.store.repos()?.into_iter().map(|repo| self.repo(repo)).collect()
    }

    pub fn repo(&self, repo: Repo) -> Result<RepoView> {
        let worker = &self.config.of(&repo.key).worker;
        Ok(RepoView {
            base_ref: self.config.base(&repo).0.into(),
            backlog: self.config.backlog(&repo).map(String::from),
            agent: worker.agent.clone(),
            mode: worker.mode,
            held: repo.held,
            speckit: speckit::Setup::of(self.config, &repo.key, &repo.path),
            repo_key: repo.key,
            path: repo.path,
        })
    }
}
