//! The exit spool. A record is removed after it has been applied; one that cannot be is set aside.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Ctx;
use crate::model::session::Exit;
use crate::store::anomalies::AnomalyKind;
use crate::sys::files;

/// The session's exit record, if it has left a good one.
pub fn exit_of(ctx: &Ctx, session_id: &str) -> Result<Option<Exit>> {
    let file = ctx.config.state.exit(session_id);
    let Some(bytes) = files::read(&file)? else { return Ok(None) };
    parse(&bytes, session_id)
        .map(Some)
        .or_else(|why| reject(ctx, &file, &format!("{why:#}")).map(|()| None))
}

fn parse(bytes: &[u8], session_id: &str) -> Result<Exit> {
    let exit: Exit = serde_json::from_slice(bytes).context("it is not an exit record")?;
    ensure!(exit.version <= Exit::VERSION, "a newer robot-army wrote it");
    ensure!(exit.session_id == session_id, "it is named for another session");
    Ok(exit)
}

fn reject(ctx: &Ctx, file: &Path, why: &str) -> Result<()> {
    let kept = ctx.config.state.rejected_exits().join(file.file_name().unwrap_or_default());
    ctx.store.set_anomaly(
        AnomalyKind::RejectedExit,
        files::name(file),
        Some(&format!("{why}; read {}, then delete it", kept.display())),
    )?;
    files::make_folder(&ctx.config.state.rejected_exits())?;
    Ok(files::optional(fs::rename(file, kept)).map(drop)?)
}

/// Clears what no open session will come for.
pub fn tidy(ctx: &Ctx) -> Result<()> {
    for file in files::list(&ctx.config.state.exits())?.into_iter().filter(|path| path.is_file()) {
        match ctx
            .store
            .find_session(files::name(&file).strip_suffix(".json").unwrap_or_default())?
        {
            None => reject(ctx, &file, "it belongs to no session that state.db knows")?,
            Some(session) if !session.state.is_open() => files::remove(&file)?,
            Some(_) => {}
        }
    }
    for anomaly in ctx
        .store
        .anomalies()?
        .into_iter()
        .filter(|anomaly| anomaly.kind == AnomalyKind::RejectedExit)
    {
        if !ctx.config.state.rejected_exits().join(&anomaly.entity_id).exists() {
            ctx.store.at(anomaly.level).set_anomaly(anomaly.kind, &anomaly.entity_id, None)?;
        }
    }
    Ok(())
}
