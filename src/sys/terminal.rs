//! Pseudo-terminals for the programs that we start, and the real terminal that we were started on.
//!
//! A mode that is changed on the real terminal is put back when its guard is dropped.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::libc;
use nix::poll::PollFlags;
use nix::pty::{Winsize, openpty};
use nix::sys::termios::{self, LocalFlags, SetArg, Termios};

use super::signals::{Signal, Signals};

#[derive(Clone, Copy)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

impl Size {
    /// The size of a terminal that nobody has attached to.
    pub const DETACHED: Size = Size { rows: 40, columns: 120 };

    /// `None` if this is no terminal, or one that has no size.
    pub fn of(terminal: impl AsFd) -> Option<Size> {
        let mut size = Size::DETACHED.raw();
        // SAFETY: TIOCGWINSZ writes one winsize.
        let result =
            unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &mut size) };
        (result == 0 && size.ws_col > 0).then_some(Size { rows: size.ws_row, columns: size.ws_col })
    }

    /// Sets a terminal to this size.
    pub fn give(self, terminal: impl AsFd) -> io::Result<()> {
        // SAFETY: TIOCSWINSZ reads one winsize.
        let result =
            unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCSWINSZ, &self.raw()) };
        nix::Error::result(result)?;
        Ok(())
    }

    fn raw(self) -> Winsize {
        Winsize { ws_row: self.rows, ws_col: self.columns, ws_xpixel: 0, ws_ypixel: 0 }
    }
}

/// A terminal of our own. Holding both ends keeps it open whatever the program closes.
pub struct Pty {
    pub master: File,
    slave: File,
}

impl Pty {
    pub fn open(size: Size) -> io::Result<Pty> {
        let pair = openpty(&size.raw(), None)?;
        for end in [&pair.master, &pair.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
        never_block(&pair.master)?;
        Ok(Pty { master: pair.master.into(), slave: pair.slave.into() })
    }

    /// Starts a program in a session of its own on this terminal, reading `input` if there is one.
    pub fn spawn(&self, mut command: Command, input: Option<File>) -> io::Result<Child> {
        let stdin = match input {
            Some(file) => file,
            None => self.slave.try_clone()?,
        };
        command.stdin(stdin);
        command.stdout(self.slave.try_clone()?).stderr(self.slave.try_clone()?);
        // SAFETY: between fork and exec this makes only the two system calls.
        unsafe {
            command.pre_exec(|| {
                nix::unistd::setsid()?;
                nix::Error::result(libc::ioctl(libc::STDOUT_FILENO, libc::TIOCSCTTY, 0))?;
                Ok(())
            })
        };
        command.spawn()
    }

    /// Whether the kernel gathers input into lines, of at most 4,095 bytes, for the program.
    pub fn gathers_lines(&self) -> io::Result<bool> {
        Ok(termios::tcgetattr(&self.slave)?.local_flags.contains(LocalFlags::ICANON))
    }
}

/// While this lives, every key reaches our stdin untouched.
pub struct RawKeys(Termios);

impl RawKeys {
    pub fn begin() -> io::Result<RawKeys> {
        let before = termios::tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        termios::cfmakeraw(&mut raw);
        termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &raw)?;
        Ok(RawKeys(before))
    }
}

impl Drop for RawKeys {
    fn drop(&mut self) {
        // This fails only when the terminal has gone, and then there is nothing to put back.
        let _ = termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0);
    }
}

pub fn never_block(descriptor: impl AsFd) -> io::Result<()> {
    fcntl(descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(())
}

/// Our stdin without its buffer, so that polling it tells the truth.
pub fn keyboard() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

pub enum Answer {
    Line(String),
    Interrupted,
    NoInput,
}

/// Calls `ask` once Ctrl-C is being caught, then reads one line.
pub fn read_answer(ask: impl FnOnce() -> io::Result<()>) -> io::Result<Answer> {
    let signals = Signals::catch(&[Signal::SIGINT])?;
    ask()?;
    let keyboard = keyboard()?;
    let mut line = Vec::new();
    let mut byte = [0];
    loop {
        let ready = signals.sleep(&[(keyboard.as_fd(), PollFlags::POLLIN)], None)?;
        if signals.take(Signal::SIGINT) {
            return Ok(Answer::Interrupted);
        }
        if ready[0] {
            match (&keyboard).read(&mut byte)? {
                0 if line.is_empty() => return Ok(Answer::NoInput),
                1 if byte != *b"\n" => line.push(byte[0]),
                _ => return Ok(Answer::Line(String::from_utf8_lossy(&line).trim().into())),
            }
        }
    }
}
