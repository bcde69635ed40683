//! A host with no terminal to attach to. `say` and `output` still work, since the wrapper serves
//! them.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};

use super::{Host, HostAddress, host_command};
use crate::sys::process;

pub struct Background;

impl Host for Background {
    fn program(&self) -> Option<&'static str> {
        None
    }

    fn start(&self, _: &HostAddress, wrapper: &Path, launch_file: &Path) -> Result<()> {
        let mut command = host_command(wrapper);
        command.arg(launch_file);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        process::detach(&mut command);
        command.spawn().with_context(|| format!("cannot start {}", wrapper.display()))?;
        Ok(())
    }

    fn attach(&self, _: &HostAddress) -> Option<Vec<String>> {
        None
    }
}
