//! What stops work from outside it, oldest first.

use anyhow::Result;
use serde::Serialize;

use super::View;
use crate::model::time::Time;
use crate::model::trouble::{Cause, Scope, Subject, Trouble};
use crate::ops::trouble;

#[derive(Clone, Serialize)]
pub struct TroubleView {
    pub scope: Scope,
    pub name: String,
    pub cause: Cause,
    pub message: String,
    pub remedy: String,
    pub since: Time,
    pub next_try: Time,
    pub needs_person: bool,
    #[serde(skip)]
    pub subject: Subject,
    /// All of it, on one line.
    #[serde(skip)]
    pub line: String,
}

impl From<Trouble> for TroubleView {
    fn from(trouble: Trouble) -> TroubleView {
        TroubleView {
            line: trouble.described(Time::now()),
            scope: trouble.subject.part.scope(),
            name: trouble.subject.name.clone(),
            cause: trouble.cause,
            since: trouble.since,
            next_try: trouble.next_try(),
            needs_person: trouble.cause.needs_person(),
            message: trouble.message,
            remedy: trouble.remedy,
            subject: trouble.subject,
        }
    }
}

impl View<'_> {
    pub fn troubles(&self) -> Result<Vec<TroubleView>> {
        Ok(trouble::known(self.ctx)?.into_iter().map(TroubleView::from).collect())
    }
}
