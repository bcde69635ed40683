//! A person at a terminal.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::Child;

use nix::fcntl::OFlag;
use nix::pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt};

use super::cli::binary;
use super::{Machine, eventually, wait_for};

pub struct Terminal {
    child: Child,
    keyboard_and_screen: PtyMaster,
    shown: Vec<u8>,
}

impl Machine {
    /// Runs `robot-army` on a terminal of 80 by 24.
    pub fn at_terminal(&self, words: &str) -> Terminal {
        let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK;
        let master = posix_openpt(flags).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let open = || -> File {
            let mut options = OpenOptions::new();
            options.read(true).write(true).custom_flags(OFlag::O_NOCTTY.bits());
            options.open(ptsname_r(&master).unwrap()).unwrap()
        };
        let mut command = self.command("setsid");
        command.args(["--ctty", "sh", "-c", r#"stty cols 80 rows 24 && exec "$@""#, "sh"]);
        command.arg(binary("robot-army")).args(words.split_whitespace());
        let child = command.stdin(open()).stdout(open()).stderr(open()).spawn().unwrap();
        Terminal { child, keyboard_and_screen: master, shown: Vec::new() }
    }
}

impl Terminal {
    /// All that has been printed, escape sequences included.
    pub fn shown(&mut self) -> String {
        // Reading always ends in an error: nothing more for now, or nothing more ever.
        self.keyboard_and_screen.read_to_end(&mut self.shown).ok();
        String::from_utf8_lossy(&self.shown).into_owned()
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) {
        eventually(&format!("the terminal shows {text:?}"), || self.shown().contains(text));
    }

    pub fn types(&mut self, keys: &str) {
        self.keyboard_and_screen.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for the command to end with this code, and returns all that it printed.
    #[track_caller]
    pub fn exits(mut self, code: i32) -> String {
        let status = wait_for("the command at the terminal ends", || {
            self.shown();
            self.child.try_wait().unwrap()
        });
        assert_eq!(status.code(), Some(code), "{}", self.shown());
        self.shown()
    }
}
