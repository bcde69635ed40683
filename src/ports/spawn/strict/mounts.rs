//! What exists in the strict sandbox. It begins empty, and each thing is mounted at its real path.
//!
//! Nothing is mounted from below a folder that the program may write, since it could have put a link
//! there that leads anywhere.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{Tenant, variables};
use crate::config::values;
use crate::ports::spawn::environment::Environment;
use crate::ports::spawn::{Spawner, Workplace};
use crate::sys::env;

const SYSTEM: [&str; 11] = [
    "/usr",
    "/etc",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/opt",
    "/nix/store",
    "/snap",
    "/home/linuxbrew/.linuxbrew",
];

/// Under the user's home. None of these holds a registry's token.
const TOOLCHAINS: [&str; 17] = [
    ".rustup",
    ".cargo/bin",
    ".nvm",
    ".volta",
    ".pyenv",
    ".rbenv",
    ".asdf",
    ".bun/bin",
    ".deno/bin",
    ".sdkman/candidates",
    ".nix-profile",
    ".local/pipx/venvs",
    ".local/share/pipx/venvs",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/uv/python",
    ".local/share/uv/tools",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// What is at this path outside, read-only.
    Read(PathBuf),
    Write(PathBuf),
    /// The tenant's own home folder.
    Home,
    /// A new folder, which goes with the sandbox.
    Empty,
    Link(PathBuf),
}

/// Each is under its place inside.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mounts(Vec<(PathBuf, Content)>);

impl Mounts {
    pub fn add(&mut self, place: impl Into<PathBuf>, content: Content) {
        self.0.push((place.into(), content));
    }

    /// What the path lies in, inside.
    fn around(&self, path: &Path) -> Option<&(PathBuf, Content)> {
        let around = self.0.iter().filter(|(place, _)| path.starts_with(place));
        around.max_by_key(|(place, _)| place.iter().count())
    }

    /// Whether what is at this path outside is there inside too.
    fn shows(&self, path: &Path) -> bool {
        match self.around(path) {
            Some((place, Content::Read(from) | Content::Write(from))) => place == from,
            Some((_, Content::Link(_))) => true,
            _ => false,
        }
    }

    fn is_writable(&self, path: &Path) -> bool {
        matches!(self.around(path), Some((_, Content::Write(_))))
    }

    /// Repeats the links on the way to a path, and gives where it really is. `None` if it is not
    /// there, or if the way leads through what the program may write.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        let mut steps: Vec<&Path> = path.ancestors().filter(|_| real != path).collect();
        steps.reverse();
        for step in steps.into_iter().filter(|step| step.is_symlink()) {
            let place = step.parent()?.canonicalize().ok()?.join(step.file_name()?);
            if self.is_writable(&place) {
                return None;
            }
            if !self.shows(&place) {
                self.add(place, Content::Link(step.canonicalize().ok()?));
            }
        }
        (!self.is_writable(&real)).then_some(real)
    }

    /// Mounts the paths, outer ones first, and covers each `private` one that they would show.
    fn share(
        &mut self,
        paths: Vec<PathBuf>,
        private: &[PathBuf],
        depth: impl Fn(&Path) -> usize,
        content: fn(PathBuf) -> Content,
    ) {
        let mut all = [&paths, private].concat();
        all.sort_by_cached_key(|path| depth(path));
        for path in all {
            if !paths.contains(&path) {
                self.hide(path);
            } else if let Some(real) = self.follow(&path).filter(|real| !self.shows(real)) {
                self.add(real.clone(), content(real));
            }
        }
    }

    /// Covers a path that would show because something around it does.
    fn hide(&mut self, path: PathBuf) {
        if self.shows(&path) && !self.0.iter().any(|(place, _)| *place == path) {
            let cover =
                if path.is_dir() { Content::Empty } else { Content::Read("/dev/null".into()) };
            self.add(path, cover);
        }
    }

    /// The places in the private home at which something is to be, each with whether it is a folder.
    pub fn below_home(&self) -> Vec<(&Path, bool)> {
        let in_home = |place: &Path| match self.around(place.parent()?)? {
            (home, Content::Home) => Some(home),
            _ => None,
        };
        let mut found = Vec::new();
        for (place, content) in &self.0 {
            let Some(name) = in_home(place).and_then(|home| place.strip_prefix(home).ok()) else {
                continue;
            };
            let is_folder = match content {
                Content::Read(from) | Content::Write(from) => from.is_dir(),
                Content::Home | Content::Empty => true,
                Content::Link(_) => false,
            };
            found.push((name, is_folder));
        }
        found
    }

    /// Adds the options for bwrap, in which each mount covers those before it.
    pub fn add_to(&self, bwrap: &mut Command, home: &Path) {
        let mut mounts: Vec<_> = self.0.iter().collect();
        mounts.sort_by_key(|(place, _)| place.iter().count());
        for (place, content) in mounts {
            match content {
                Content::Read(from) => bwrap.arg("--ro-bind").arg(from),
                Content::Write(from) => bwrap.arg("--bind").arg(from),
                Content::Home => bwrap.arg("--bind").arg(home),
                Content::Empty => bwrap.arg("--tmpfs"),
                Content::Link(target) => bwrap.arg("--symlink").arg(target),
            };
            bwrap.arg(place);
        }
    }
}

/// The program, and the package that it is part of if npm has installed it.
fn installation_of(program: &Path) -> Vec<PathBuf> {
    let real = program.canonicalize().unwrap_or_default();
    let packages = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    [program].into_iter().chain(packages).map(PathBuf::from).collect()
}

/// What programs need in order to run. The config names none of it.
fn installed(environment: &Environment, program: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from(TOOLCHAINS.map(|name| env::home().join(name)));
    paths.extend(
        variables::LOCATING.iter().filter_map(|name| environment.text(name)).map(PathBuf::from),
    );
    for folder in std::env::split_paths(environment.text("PATH").unwrap_or_default()) {
        if folder.ends_with("bin") {
            paths.push(folder.with_file_name("lib"));
        }
        paths.push(folder);
    }
    paths.extend(installation_of(program));
    paths.retain(|path| path.is_absolute());
    paths
}

fn real(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

impl Spawner<'_> {
    /// What is the user's or ours, wherever they have put it.
    fn private_paths(&self, place: Workplace) -> Vec<PathBuf> {
        let config = self.config;
        let paths = [
            &place.repo.path,
            &config.state.0,
            &config.file,
            &config.paths.worktree_root,
            &config.paths.socket_dir,
            &values::runtime_folder(),
        ];
        paths.into_iter().chain(config.secret_files()).filter_map(|path| real(path)).collect()
    }

    pub(super) fn mounts(
        &self,
        place: Workplace,
        tenant: Tenant,
        environment: &Environment,
        program: &Path,
    ) -> Mounts {
        let shared = |paths: &[values::Shared]| Vec::from_iter(paths.iter().map(|it| it.0.clone()));
        let private = self.private_paths(place);
        let mut mounts = Mounts::default();
        mounts.add("/tmp", Content::Empty);
        mounts.add("/var/tmp", Content::Empty);
        let home = mounts.follow(&env::home()).unwrap_or(env::home());
        mounts.add(&home, Content::Home);

        let mut writable = shared(&self.config.sandbox.write);
        writable.push(place.checkout.path.clone());
        // By how they are written, so that a link inside one is seen to be inside it.
        mounts.share(writable, &private, |path| path.iter().count(), Content::Write);

        let mut readable = installed(environment, program);
        let off_limits = [home, "/tmp".into(), "/run".into()];
        let holds_too_much = |real: PathBuf| {
            off_limits.iter().any(|it| it.starts_with(&real)) || private.contains(&real)
        };
        readable.retain(|path| !real(path).is_some_and(holds_too_much));
        readable.extend(SYSTEM.map(PathBuf::from));
        readable.extend(shared(&self.config.sandbox.read));
        readable.extend(self.linked_paths(place.repo));
        if let Tenant::Agent { spec, files, .. } = tenant {
            // As the script in `command = ["python3", "/srv/agent.py"]`.
            let named = spec.arguments.iter().map(PathBuf::from);
            readable.extend(named.filter(|path| path.is_absolute() && path.is_file()));
            readable.extend(files.iter().cloned());
        }
        let real_depth = |path: &Path| real(path).map_or(0, |real| real.iter().count());
        mounts.share(readable, &private, real_depth, Content::Read);
        mounts
    }
}
