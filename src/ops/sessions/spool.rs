//! The exit spool. A record is removed after it has been applied; one that cannot be is set aside.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::model::id::SessionId;
use crate::model::session::Exit;
use crate::ops::Ctx;
use crate::store::anomalies::AnomalyKind::RejectedExit;
use crate::store::unless_unreadable;
use crate::sys::files;

/// The session's exit record, if it has left a good one.
pub fn exit_of(ctx: &Ctx, session_id: &SessionId) -> Result<Option<Exit>> {
    let file = ctx.config.state.exit(session_id);
    let Some(bytes) = files::read(&file)? else { return Ok(None) };
    match parse(&bytes, session_id) {
        Ok(exit) => Ok(Some(exit)),
        Err(why) => {
            reject(ctx, &file, &format!("{why:#}"))?;
            Ok(None)
        }
    }
}

fn parse(bytes: &[u8], session_id: &SessionId) -> Result<Exit> {
    let exit: Exit = serde_json::from_slice(bytes).context("it is not an exit record")?;
    ensure!(exit.version <= Exit::VERSION, "a newer robot-army wrote it");
    ensure!(exit.session_id == *session_id, "it is named for another session");
    Ok(exit)
}

fn reject(ctx: &Ctx, file: &Path, why: &str) -> Result<()> {
    let folder = ctx.config.state.rejected_exits();
    let kept = folder.join(file.file_name().unwrap_or_default());
    let detail = format!("{why}; read {}, then delete it", kept.display());
    ctx.store.set_anomaly(RejectedExit, files::name(file), Some(&detail))?;
    files::make_folder(&folder)?;
    files::optional(fs::rename(file, kept))?;
    Ok(())
}

/// Clears what no open session will come for.
pub fn tidy(ctx: &Ctx) -> Result<()> {
    for file in files::list(&ctx.config.state.exits())?.into_iter().filter(|path| path.is_file()) {
        let id = files::name(&file).strip_suffix(".json").unwrap_or_default();
        let Some(found) = unless_unreadable(ctx.store.find_session(id))? else { continue };
        match found {
            None => reject(ctx, &file, "it belongs to no session that state.db knows")?,
            Some(session) if session.state.is_open() => {}
            Some(_) => files::remove(&file)?,
        }
    }
    for anomaly in ctx.store.anomalies_of(RejectedExit)? {
        if !ctx.config.state.rejected_exits().join(&anomaly.entity_id).exists() {
            ctx.store.at(anomaly.level).set_anomaly(RejectedExit, &anomaly.entity_id, None)?;
        }
    }
    Ok(())
}
