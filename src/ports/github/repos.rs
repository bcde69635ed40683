//! Repositories, and the token's own user.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::{GitHub, User};
use crate::audit::Record;

#[derive(Deserialize)]
pub struct Repository {
    pub full_name: String,
    pub html_url: String,
    pub default_branch: Option<String>,
}

impl GitHub<'_> {
    pub fn repository(&self, key: &str) -> Result<Option<Repository>> {
        let path = format!("/repos/{key}");
        let record =
            Record::new("github.get_repo").repo(key).with(json!({"method": "GET", "path": path}));
        let found = self.get::<Repository>(&path);
        match &found {
            Ok(found) => self.log.event(record.with(json!({
                "status": if found.is_some() { 200 } else { 404 },
                "exists": found.is_some(),
            })))?,
            Err(error) => self.log.error(record, error)?,
        }
        found
    }

    pub fn viewer(&self) -> Result<String> {
        Ok(self
            .get::<User>("/user")?
            .context("GitHub has no /user there; check [github] api_base")?
            .login)
    }
}
