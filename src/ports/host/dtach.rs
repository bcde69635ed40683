//! dtach: one socket for each session.

use std::path::Path;

use anyhow::Result;

use super::{Host, Seat, TIMEOUT, bare, socket};
use crate::sys::job::Job;

pub struct Dtach;

fn socket_name(seat: &Seat) -> String {
    format!("{}.sock", seat.name)
}

impl Host for Dtach {
    fn program(&self) -> Option<&'static str> {
        Some("dtach")
    }

    fn start(&self, seat: &Seat, wrapper: &Path, file: &Path) -> Result<()> {
        let mut command = bare(Path::new("dtach"));
        command.arg("-n").arg(socket(seat, &socket_name(seat))?).args([wrapper, file]);
        Job::new(command, TIMEOUT).output()?.checked("dtach")?;
        Ok(())
    }

    fn attach(&self, seat: &Seat) -> Option<Vec<String>> {
        let socket = seat.socket_dir.join(socket_name(seat));
        Some(["dtach", "-a", &socket.to_string_lossy(), "-r", "winch"].map(String::from).into())
    }
}
