//! Starting an item's session, and waiting until its wrapper says that the agent runs.
//!
//! The session's row is stored before its wrapper is started, and the wrapper claims that row, so
//! an agent starts at most once for it.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::json;

use super::prompt::{self, Subject};
use crate::audit::Record;
use crate::model::build::role_prompts::TaskPrompts;
use crate::model::build::{Mode, Role, RunMembership};
use crate::model::id::SessionId;
use crate::model::item::change::{BuildChange, StartChange};
use crate::model::item::{Checkout, Item, Start};
use crate::model::notes::AskedTask;
use crate::model::prompt::LONGEST_TEXT;
use crate::model::repo::Repo;
use crate::model::session::SessionState;
use crate::model::task::Task;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::{Ctx, runs, sessions, workspace};
use crate::ports::{agent, host, kitty};
use crate::schedule::agents::interactive_agent;
use crate::store::sessions::Session;
use crate::sys::{files, random, wait};

/// How long a wrapper has to take its lock before another is started.
const START_AGAIN_AFTER: Duration = Duration::from_secs(5);

const CONTINUE: &str = "# Continue\n\nYour last session on this task ended. The worktree is as \
                        you left it: see what has been done there, and go on from that point.\n";

pub fn launch(
    ctx: &Ctx,
    repo: &Repo,
    item: &Item,
    checkout: &Checkout,
    task: &Task,
    how: Start,
    message: Option<&str>,
) -> Result<()> {
    let is_unattended = item.build.is_unattended || item.awaits_rebase();
    let mode = if is_unattended { Mode::Unattended } else { Mode::Interactive };
    let mut resumed = session_to_resume(ctx, item, how, mode)?;
    if let Some(earlier) = &resumed
        && sessions::usage::is_conversation_gone(ctx, item, earlier, &checkout.path)?
    {
        ctx.log.event(Record::new("session.conversation_gone").session(&earlier.id))?;
        ctx.tell(format!(
            "The conversation of {item} is gone, so its agent starts afresh, with the work so far"
        ));
        resumed = None;
    }
    let session = new_session(ctx, item, mode, resumed.as_ref())?;

    let subject = Subject {
        repo,
        item_id: Some(item.id),
        source: item.source,
        branch: &checkout.branch,
        folder: &checkout.path,
        mode,
    };
    let prompts = prompt::compose(ctx, &subject, task)?;
    let place = workspace::place_of(repo, item, checkout);
    let launch = match mode {
        Mode::Interactive => {
            let (role, prompt) = opening_prompt(ctx, item, &session, prompts.prompt, message)?;
            ctx.ports.spawner().interactive_launch(place, &session, role, &prompt)?
        }
        Mode::Unattended => {
            prepare_pipeline(ctx, repo, item, &session, &prompts)?;
            ctx.ports.spawner().pipeline_launch(place, &session)?
        }
    };

    ctx.store.write(|| {
        ctx.store.change_item(item.id, StartChange::SessionAdded { attempt: session.attempt })?;
        if item.text.is_none() {
            let asked = AskedTask(ctx.log.scrub(text::head(&task.body, LONGEST_TEXT)));
            ctx.store.set_note_on(&item.id.to_string(), &asked)?;
        }
        ctx.store.add_session(&session)
    })?;
    let record = Record::new("session.launch").session(&session.id).with(json!({
        "host": session.host,
        "program": launch.program(),
        "agent": session.agent,
        "resumed_from": resumed.map(|earlier| earlier.id),
    }));
    let start_wrapper = || {
        let host = host::named(&session.host)?;
        ctx.log.act(record.clone(), |_| launch.start(host, &session.address()))
    };
    confirm(ctx, &session, &start_wrapper)?;
    if let Err(error) = open_window(ctx, &session.id) {
        ctx.warn(format!("{item} is running, but has no kitty window: {error:#}"));
    }
    Ok(())
}

/// The last interactive session whose agent ran, if this start takes up its conversation.
fn session_to_resume(ctx: &Ctx, item: &Item, how: Start, mode: Mode) -> Result<Option<Session>> {
    if mode != Mode::Interactive || !matches!(how, Start::Resume { .. } | Start::Fix) {
        return Ok(None);
    }
    let has_conversation =
        |session: &Session| session.process.is_some() && !session.is_unattended();
    Ok(ctx.store.sessions_of(item.id)?.into_iter().rfind(has_conversation))
}

fn new_session(ctx: &Ctx, item: &Item, mode: Mode, resumed: Option<&Session>) -> Result<Session> {
    let worker = &ctx.config.of(&item.repo_key).worker;
    let id = SessionId(random::uuid()?);
    let (agent, conversation) = match resumed {
        Some(earlier) => (&earlier.agent, &earlier.conversation),
        None => (item.build.builder.as_ref().unwrap_or(interactive_agent(&ctx.config, item)), &id),
    };
    Ok(Session {
        item_id: item.id,
        attempt: item.attempts + 1,
        state: SessionState::Starting,
        mode,
        agent: agent.clone(),
        conversation: conversation.clone(),
        host: worker.host.clone(),
        socket_dir: ctx.config.paths.socket_dir.0.clone(),
        wrapper: None,
        process: None,
        stop_reason: None,
        window: None,
        noticed_silence: None,
        noticed_screen: None,
        exit_code: None,
        signal: None,
        started_at: Time::now(),
        ended_at: None,
        id,
    })
}

/// What an interactive agent is told first: the task unless it remembers that, then what is new.
fn opening_prompt(
    ctx: &Ctx,
    item: &Item,
    session: &Session,
    task: String,
    message: Option<&str>,
) -> Result<(Role, String)> {
    let spec = ctx.config.agent(&session.agent, ctx.config.of(&item.repo_key));
    let is_resumed = session.conversation != session.id;
    let mut parts = Vec::new();
    if !is_resumed || !agent::named(&spec.kind)?.remembers() {
        parts.push(task);
    }
    let mut role = Role::Build;
    if let Some(feedback) = &item.follow_up.pending {
        role = Role::Fix;
        let is_confined = ctx.ports.spawner().is_strict(&item.repo_key);
        parts.push(feedback.told(is_confined, &random::hex()?));
    } else if is_resumed {
        parts.push(CONTINUE.into());
    }
    if let Some(message) = message {
        parts.push(format!("# A message from your user\n\n{message}\n"));
    }
    Ok((role, parts.join("\n")))
}

/// A pipeline finds its prompts in its session's folder. It runs in the item's run, or else in one
/// of its own.
fn prepare_pipeline(
    ctx: &Ctx,
    repo: &Repo,
    item: &Item,
    session: &Session,
    prompts: &TaskPrompts,
) -> Result<()> {
    files::replace(&ctx.config.state.session(&session.id).task(), serde_json::to_vec(prompts)?)?;
    if !runs::is_in_open_run(ctx, item)? {
        let membership = RunMembership {
            id: runs::create(ctx, &repo.path, None)?,
            named_at: None,
            lanes: 1,
            review: None,
        };
        ctx.store.change_item(item.id, BuildChange::JoinedRun(membership))?;
    }
    Ok(())
}

fn confirm(ctx: &Ctx, session: &Session, start_wrapper: &dyn Fn() -> Result<()>) -> Result<()> {
    let problem = match start_wrapper() {
        Ok(()) => wait_for_wrapper(ctx, session, start_wrapper)?,
        Err(error) => Some(error),
    };
    if let Some(problem) = problem
        && mark_lost(ctx, session, &format!("{problem:#}"))?
    {
        return Err(problem);
    }
    let session = ctx.store.session(&session.id)?;
    if session.process.is_some() {
        sessions::activate(ctx, &session)
    } else {
        sessions::settle(ctx, &session)
    }
}

/// Gives the problem, if it has neither started its agent nor ended in time. A wrapper that is
/// killed before it claims its row leaves no trace, so while there is none, another is started.
fn wait_for_wrapper(
    ctx: &Ctx,
    session: &Session,
    start_wrapper: &dyn Fn() -> Result<()>,
) -> Result<Option<anyhow::Error>> {
    let limit = *ctx.config.daemon.confirm_timeout_seconds;
    let exit = ctx.config.state.exit(&session.id);
    let mut last_start = Instant::now();
    let news = wait::until(limit, || {
        let session = ctx.store.session(&session.id)?;
        let has_wrapper = sessions::has_live_wrapper(ctx, &session)?;
        let has_died = session.state != SessionState::Starting && !has_wrapper;
        if session.process.is_some() || exit.exists() || has_died {
            return anyhow::Ok(Some(()));
        }
        if !has_wrapper && last_start.elapsed() >= START_AGAIN_AFTER {
            last_start = Instant::now();
            // A host refuses a second if the first is only slow.
            if let Err(error) = start_wrapper() {
                ctx.warn(format!("{} is slow to start: {error:#}", session.address().name));
            }
        }
        Ok(None)
    })?;
    if news.is_some() {
        return Ok(None);
    }
    let seconds = limit.as_secs();
    Ok(Some(anyhow!("the session did not confirm within {seconds} s; run `robot-army doctor`")))
}

/// Gives false if its wrapper has claimed it after all. Otherwise a wrapper that comes late finds
/// that its row has moved on, and starts nothing.
fn mark_lost(ctx: &Ctx, session: &Session, problem: &str) -> Result<bool> {
    let lost = ctx.store.move_session(
        &session.id,
        SessionState::Starting,
        SessionState::Lost,
        problem,
        |_| {},
    )?;
    if lost.is_none() {
        return Ok(false);
    }
    files::remove(&session.address().launch_file())?;
    let record = Record::new("dispatch.unconfirmed").with(json!({"outcome": "lost"}));
    ctx.log.error(record, &anyhow!("{problem}"))?;
    Ok(true)
}

fn open_window(ctx: &Ctx, id: &SessionId) -> Result<()> {
    let Some(settings) = &ctx.config.terminal else { return Ok(()) };
    let session = ctx.store.session(id)?;
    let Some(command) = sessions::attach_command(ctx, &session)? else { return Ok(()) };
    let window = ctx.log.act(Record::new("kitty.launch").session(id), |_| {
        kitty::open(settings, &session.address().name, &command)
    })?;
    ctx.store.update_session(id, |session| session.window = Some(window))?;
    Ok(())
}
