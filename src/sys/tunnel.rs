//! Joins two connections, so that each reads what the other is sent.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags};
use nix::sys::socket::{MsgFlags, Shutdown, recv, send, shutdown};

use super::wait;

/// The bytes that go one way. A slow reader holds up its own way alone.
struct Flow<'a> {
    from: BorrowedFd<'a>,
    to: BorrowedFd<'a>,
    unsent: Vec<u8>,
}

impl<'a> Flow<'a> {
    fn awaited(&self) -> PollFd<'a> {
        if self.unsent.is_empty() {
            PollFd::new(self.from, PollFlags::POLLIN)
        } else {
            PollFd::new(self.to, PollFlags::POLLOUT)
        }
    }

    /// Moves what it can without waiting. Says whether there may be more.
    fn advance(&mut self, buffer: &mut [u8]) -> nix::Result<bool> {
        if self.unsent.is_empty() {
            let count = recv(self.from.as_raw_fd(), buffer, MsgFlags::MSG_DONTWAIT)?;
            if count == 0 {
                return Ok(false);
            }
            self.unsent.extend(&buffer[..count]);
        }
        let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
        let count = send(self.to.as_raw_fd(), &self.unsent, flags)?;
        self.unsent.drain(..count);
        Ok(true)
    }
}

/// Returns when both ways have ended. A side that breaks off is passed on as one that has ended.
pub fn join(one: impl AsFd, other: impl AsFd) -> io::Result<()> {
    let (one, other) = (one.as_fd(), other.as_fd());
    let mut flows = vec![
        Flow { from: one, to: other, unsent: Vec::new() },
        Flow { from: other, to: one, unsent: Vec::new() },
    ];
    let mut buffer = vec![0; 64 * 1024];
    while !flows.is_empty() {
        let mut awaited: Vec<PollFd> = flows.iter().map(Flow::awaited).collect();
        wait::for_descriptors(&mut awaited, None)?;
        flows.retain_mut(|flow| {
            let goes_on = matches!(flow.advance(&mut buffer), Ok(true) | Err(Errno::EAGAIN));
            if !goes_on {
                // This fails only for a side that has gone already.
                let _ = shutdown(flow.to.as_raw_fd(), Shutdown::Write);
            }
            goes_on
        });
    }
    Ok(())
}
