//! No terminal to attach to. `say` and `output` still work.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};

use super::{Host, HostAddress, bare};
use crate::sys::process;

pub struct Background;

impl Host for Background {
    fn program(&self) -> Option<&'static str> {
        None
    }

    fn start(&self, _: &HostAddress, wrapper: &Path, file: &Path) -> Result<()> {
        let mut command = bare(wrapper);
        process::detach(&mut command)
            .arg(file)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.spawn().map(drop).with_context(|| format!("cannot start {}", wrapper.display()))
    }

    fn attach(&self, _: &HostAddress) -> Option<Vec<String>> {
        None
    }
}
