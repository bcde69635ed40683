//! Running release binaries, and timing them.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::figure::{Amount, Figure};
use crate::support::machine::system_program;
use crate::support::web::Web;
use crate::support::{Machine, cli};

/// Cargo keeps the release binaries beside those that this program was built with.
pub fn release_binary(name: &str) -> PathBuf {
    cli::binary(name).parent().unwrap().with_file_name("release").join(name)
}

pub fn tool(name: &str) -> PathBuf {
    system_program(name).unwrap_or_else(|| panic!("{name} is missing: `make bench` installs it"))
}

impl Machine {
    /// A command line that begins with the name of a release binary.
    pub fn release(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = self.command(release_binary(words.next().unwrap()));
        command.args(words);
        command
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.command(self.bin.join("sh"));
        command.args(["-ec", script]);
        command
    }

    pub fn serve_release(&self) -> Web {
        Web::start(self.release("ra-web --port 0").into())
    }
}

/// Runs a command that must succeed, and gives its output.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Fetches a page over a new connection.
pub fn fetch(web: &Web, path: &str) -> String {
    let mut page = String::new();
    let request = format!("GET {path} HTTP/1.0\r\nHost: {}\r\n\r\n", web.host);
    web.begin(&request).read_to_string(&mut page).unwrap();
    assert_eq!(page.split(' ').nth(1), Some("200"), "{page}");
    page
}

/// In milliseconds.
pub fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1000.0
}

/// The median of each side's times. `turn` is given the side, 0 for ours and 1 for the peer's.
pub fn race(rounds: usize, mut turn: impl FnMut(usize) -> f64) -> [Amount; 2] {
    let rounds: Vec<[f64; 2]> = (0..rounds).map(|_| [turn(0), turn(1)]).collect();
    [0, 1].map(|side| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[side]).collect();
        times.sort_by(f64::total_cmp);
        Amount(times[times.len() / 2], "ms")
    })
}

pub fn race_commands(rounds: usize, mut sides: [Command; 2]) -> [Amount; 2] {
    race(rounds, |side| time(|| run(&mut sides[side])))
}

pub fn race_pages(sides: &[Web; 2], path: &str) -> [Amount; 2] {
    race(101, |side| time(|| fetch(&sides[side], path)))
}

pub fn clean_build() -> Vec<Figure> {
    let target = tempfile::tempdir().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(["build", "--release", "--locked", "--jobs=2", "--target-dir"]).arg(target.path());
    let seconds = time(|| run(&mut cargo)) / 1000.0;
    vec![Figure::limit("a clean release build, 2 jobs", Amount(seconds, "s"), 300.0)]
}
