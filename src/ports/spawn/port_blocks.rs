//! Gives each worktree its block of ports, when it first needs one.
//!
//! A block is held for as long as its worktree's folder exists. So it is free again however the
//! folder goes, even by hand or by an older release, and nobody has to give it back.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};

use super::Spawner;
use crate::model::port_block::PortBlock;
use crate::sys::sockets;

impl Spawner<'_> {
    pub fn port_block(&self, worktree: &Path) -> Result<PortBlock> {
        let store = &self.ports.store;
        store.write(|| {
            if let Some(block) = store.port_block_of(worktree)? {
                return Ok(block);
            }
            let mut held = HashSet::new();
            for (block, holder) in store.port_blocks()? {
                if holder.exists() {
                    held.insert(block);
                }
            }
            let block = PortBlock::choose(&held, sockets::is_listened_on).with_context(|| {
                format!(
                    "all {} blocks of ports are held by worktrees; remove some that `robot-army \
                     worktree list` shows",
                    held.len()
                )
            })?;
            store.give_port_block(block, worktree)?;
            Ok(block)
        })
    }
}
