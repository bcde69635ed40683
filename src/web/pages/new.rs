//! The form that adds a task.

use anyhow::Result;
use serde_json::json;

use super::forms::{ButtonStyle, select};
use super::parts::empty;
use super::{Page, PageContext, Reload};
use crate::model::build::Mode;
use crate::model::names::Named;
use crate::ops::control::add;

pub fn new(context: &PageContext) -> Result<Page> {
    let repos = context.view.store.repos()?;
    let keys: Vec<&str> = repos.iter().map(|repo| repo.key.as_str()).collect();
    let modes: Vec<&str> = Mode::ALL.iter().map(|mode| mode.name()).collect();
    let agents = add::agent_names(context.ctx);
    let usual = Some("as the repository has it");
    let controls = html!(
        r#"<label>What is to be done? The first line is its title.
        <textarea name="text" rows="6" required></textarea></label>
        <label>Repository{}</label><label>Mode{}</label><label>Agent{}</label>{}"#,
        select("repo", None, &keys, context.request.field("repo")),
        select("mode", usual, &modes, None),
        select("agent", usual, &agents, None),
        ButtonStyle::Primary.submit("Add the task")
    );
    let form = match keys[..] {
        [] => empty("There is no repository yet. `robot-army onboard` adds one."),
        _ => context.form("/new", "stack", controls),
    };
    let body = html!("<h1>Add a task</h1>{}", form);
    let document = json!({"repos": keys, "agents": agents});
    Ok(Page { reload: Reload::Never, ..Page::new("New", body, document)? })
}
