//! Starting an item's session, and waiting until its wrapper says that the agent runs.

use anyhow::{Result, anyhow, bail};
use serde_json::json;

use super::prompt;
use super::start::Start;
use crate::audit::Record;
use crate::model::build::role_prompts::TaskPrompts;
use crate::model::build::{Mode, Role, RunMembership};
use crate::model::item::{Checkout, Item};
use crate::model::repo::Repo;
use crate::model::session::SessionState;
use crate::model::task::Task;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ops::build::runs;
use crate::ops::reconcile::sessions;
use crate::ports::agent;
use crate::ports::host;
use crate::ports::kitty;
use crate::ports::spawn::{Launch, Workplace};
use crate::store::sessions::Session;
use crate::sys::{files, random, wait};

const CONTINUE: &str = "# Continue\n\nYour last session on this task ended. The worktree is as \
                        you left it: see what has been done there, and go on from that point.\n";

pub fn launch(
    ctx: &Ctx,
    repo: &Repo,
    item: &Item,
    checkout: &Checkout,
    task: &Task,
    how: Start,
) -> Result<()> {
    let worker = &ctx.config.of(&repo.key).worker;
    let earlier = ctx
        .store
        .sessions_of(item.id)?
        .into_iter()
        .rfind(|session| session.process.is_some() && session.mode == Mode::Interactive);
    let mode = if item.build.is_unattended
        || item.follow_up.pending.as_ref().is_some_and(|feedback| feedback.is_rebase)
    {
        Mode::Unattended
    } else {
        Mode::Interactive
    };
    let resumed = earlier
        .filter(|_| matches!(how, Start::Resume { .. } | Start::Fix) && mode == Mode::Interactive);
    let id = random::uuid()?;
    let session = Session {
        item_id: item.id,
        attempt: item.attempts + 1,
        mode,
        agent: resumed
            .as_ref()
            .map(|earlier| &earlier.agent)
            .or(item.build.builder.as_ref())
            .unwrap_or(&worker.agent)
            .clone(),
        conversation: resumed.as_ref().map_or(&id, |earlier| &earlier.conversation).clone(),
        host: worker.host.clone(),
        socket_dir: ctx.config.paths.socket_dir.0.clone(),
        started_at: Time::now(),
        id,
        ..Session::default()
    };
    let prompts = prompt::compose(
        ctx,
        item,
        &checkout.branch,
        task,
        &checkout.path,
        prompt::delivery(repo, mode),
    )?;
    let place = Workplace { repo, item_id: Some(item.id), reference: &item.reference, checkout };
    let launch = match mode {
        Mode::Interactive => interactive(ctx, item, place, &session, prompts.prompt)?,
        Mode::Unattended => unattended(ctx, place, item, &session, &prompts)?,
    };
    ctx.store.write(|| {
        ctx.store.update_item(item.id, |item| item.attempts = session.attempt)?;
        ctx.store.add_session(&session)
    })?;
    let detail = json!({
        "host": session.host,
        "program": launch.program(),
        "agent": session.agent,
        "resumed_from": resumed.map(|earlier| earlier.id),
    });
    let record = Record::new("session.launch").entity("session", session.id.as_str()).with(detail);
    let started =
        ctx.log.act(record, |_| launch.start(host::named(&session.host)?, &session.address()));
    confirm(ctx, &session, started)?;
    if let Err(error) = open_window(ctx, &session.id) {
        ctx.warn(format!("{item} is running, but has no kitty window: {error:#}"));
    }
    Ok(())
}

fn open_window(ctx: &Ctx, session_id: &str) -> Result<()> {
    let Some(settings) = &ctx.config.terminal else { return Ok(()) };
    let session = ctx.store.session(session_id)?;
    let Some(command) = ctx.view().attach_command(&session)? else { return Ok(()) };
    let window = ctx.log.act(Record::new("kitty.launch").entity("session", session_id), |_| {
        kitty::open(settings, &session.address().name, &command)
    })?;
    ctx.store.update_session(session_id, |session| session.window = Some(window)).map(drop)
}

fn interactive(
    ctx: &Ctx,
    item: &Item,
    place: Workplace,
    session: &Session,
    prompts: String,
) -> Result<Launch> {
    let settings = ctx.config.of(&item.repo_key);
    let spec = ctx.config.agent(&session.agent, settings);
    let kind = agent::named(&spec.kind)?;
    let is_resumed = session.conversation != session.id;
    let feedback = item
        .follow_up
        .pending
        .as_ref()
        .map(|feedback| random::hex().map(|nonce| feedback.told(&nonce)))
        .transpose()?;
    let (role, news) = feedback
        .map_or((Role::Build, is_resumed.then(|| CONTINUE.into())), |feedback| {
            (Role::Fix, Some(feedback))
        });
    let prompt = [(!is_resumed || !kind.remembers()).then_some(prompts), news]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n");
    ctx.ports.spawner().interactive_launch(place, session, role, &prompt)
}

/// The session runs the pipeline, in the item's run or else in one of its own.
fn unattended(
    ctx: &Ctx,
    place: Workplace,
    item: &Item,
    session: &Session,
    prompts: &TaskPrompts,
) -> Result<Launch> {
    files::replace(&ctx.config.state.session(&session.id).task(), serde_json::to_vec(prompts)?)?;
    if item
        .build
        .run
        .as_ref()
        .map(|run| ctx.view().run(&run.id))
        .transpose()?
        .flatten()
        .is_none_or(|run| run.done)
    {
        let run =
            RunMembership { id: runs::create(ctx, &place.repo.path)?, ..RunMembership::default() };
        ctx.store.update_item(item.id, |item| item.build.run = Some(run))?;
    }
    ctx.ports.spawner().pipeline_launch(place, session)
}

fn confirm(ctx: &Ctx, session: &Session, started: Result<()>) -> Result<()> {
    let limit = *ctx.config.daemon.confirm_timeout_seconds;
    let exit = ctx.config.state.exit(&session.id);
    let has_news = || {
        anyhow::Ok(
            (ctx.store.session(&session.id)?.process.is_some() || exit.exists()).then_some(()),
        )
    };
    let problem = match started {
        Err(error) => Some(format!("{error:#}")),
        Ok(()) => wait::until(limit, has_news)?.is_none().then(|| {
            format!(
                "the session did not confirm within {} s; run `robot-army doctor`",
                limit.as_secs()
            )
        }),
    };
    // If this wins, a wrapper that comes late finds that its row has moved on, and starts nothing.
    if let Some(problem) = problem
        && ctx
            .store
            .move_session(
                &session.id,
                SessionState::Starting,
                SessionState::Lost,
                &problem,
                |_| {},
            )?
            .is_some()
    {
        files::remove(&session.address().launch_file())?;
        ctx.log.error(
            Record::new("dispatch.unconfirmed").with(json!({"outcome": "lost"})),
            &anyhow!("{problem}"),
        )?;
        bail!(problem);
    }
    let session = ctx.store.session(&session.id)?;
    if session.process.is_some() {
        sessions::activate(ctx, &session)
    } else {
        sessions::settle(ctx, &session)
    }
}
