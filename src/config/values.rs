//! The kinds of value that the config's keys take.
//!
//! Each is checked as it is read, so code that holds one need not check it again. An error's text
//! is shown after the name of the key.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::model::{naming, repo, speckit};
use crate::sys::env;

/// Declares a wrapper that is read from a plain value through a check.
macro_rules! checked {
    ($(#[$doc:meta])* $name:ident($inner:ty) from $raw:ty, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        pub struct $name(pub $inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let check: fn($raw) -> Result<$inner, String> = $check;
                let raw = <$raw>::deserialize(deserializer)?;
                check(raw).map($name).map_err(serde::de::Error::custom)
            }
        }

        impl Deref for $name {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }
    };
}

fn require<T>(holds: bool, value: T, otherwise: &str) -> Result<T, String> {
    if holds { Ok(value) } else { Err(otherwise.into()) }
}

fn web_url(url: String) -> Result<String, String> {
    let is_web = |uri: ureq::http::Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    let trimmed = url.trim_end_matches('/').into();
    let otherwise = "must be a URL that begins with https:// or http://";
    require(url.parse().is_ok_and(is_web), trimmed, otherwise)
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A year of seconds is the most that any whole number may be, which keeps sums from overflowing.
const YEAR: u32 = 365 * 86_400;

fn whole(value: toml::Value, least: u32) -> Result<u32, String> {
    let number = value
        .as_integer()
        .and_then(|n| u32::try_from(n).ok())
        .filter(|n| (least..=YEAR).contains(n));
    number.ok_or(format!("must be a whole number from {least} to {YEAR}, without quotes"))
}

checked!(Count(usize) from toml::Value, |value| Ok(whole(value, 0)? as usize));
checked!(Positive(usize) from toml::Value, |value| Ok(whole(value, 1)? as usize));
checked!(Seconds(Duration) from toml::Value, |value| {
    Ok(Duration::from_secs(whole(value, 1)?.into()))
});
checked!(
    /// Seconds that may be none.
    Delay(Duration) from toml::Value, |value| Ok(Duration::from_secs(whole(value, 0)?.into()))
);
checked!(Dollars(f64) from f64, |amount| {
    require(amount.is_finite() && amount >= 0.0, amount, "must be an amount of at least 0")
});
checked!(Branch(String) from String, |name| {
    require(naming::is_branch_name(&name), name, "is not a name that git accepts for a branch")
});
checked!(FullName(String) from String, |name| {
    require(repo::is_full_name(&name), name, "must be owner/name")
});
checked!(Glob(glob::Pattern) from String, |text| {
    glob::Pattern::new(&text).map_err(|error| error.msg.into())
});
checked!(Url(String) from String, web_url);
checked!(SiteUrl(String) from String, |url| {
    let url = web_url(url)?;
    require(!url.contains(['@', '?', '#']), url, "must have no login, no ? and no #")
});
checked!(TopicUrl(String) from String, |url| {
    let url = web_url(url)?;
    let is_legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let has_topic = url.rsplit_once('/').is_some_and(|(server, topic)| {
        !server.ends_with('/') && topic.len() <= 64 && topic.chars().all(is_legal)
    });
    let otherwise = "must end in /TOPIC, of at most 64 letters, digits, - and _";
    require(has_topic && !url.contains(['?', '#']), url, otherwise)
});
checked!(Variable(String) from String, |name| {
    require(is_variable_name(&name), name, "must be the name of an environment variable")
});
checked!(Environment(BTreeMap<String, String>) from BTreeMap<String, String>, |variables| {
    let is_legal = variables.iter().all(|(name, value)| {
        !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0')
    });
    require(is_legal, variables, "holds a name or a value that no environment variable can have")
});
checked!(
    /// A path inside a checkout.
    Inside(String) from String, |path| {
        let path: PathBuf =
            Path::new(&path).components().filter(|part| *part != Component::CurDir).collect();
        let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
        let is_inside = path.file_name().is_some() && path.components().all(is_plain);
        require(is_inside, path.display().to_string(), "must be a path inside the repository")
    }
);
checked!(
    /// An absolute path, which may open with `~` or a `$VARIABLE`.
    Place(PathBuf) from String, |text| {
        let path = expand(&text)?;
        require(path.is_absolute(), path, "must be an absolute path, or begin with ~/")
    }
);
checked!(
    /// A path that the strict sandbox is to have.
    Shared(PathBuf) from Place, |Place(path)| {
        let real = path.canonicalize().unwrap_or(path.clone());
        let home = env::home().canonicalize().unwrap_or(env::home());
        let mut own = ["/run", "/tmp", "/proc", "/dev"].into_iter().map(Path::new).chain([&*home]);
        let holds_too_much = own.any(|folder| folder.starts_with(&real));
        let otherwise = format!(
            "{} would put your whole home, /tmp, /run, /proc or /dev in the sandbox; name the \
             files or folders that are needed",
            path.display()
        );
        require(!holds_too_much, path, &otherwise)
    }
);
checked!(
    /// A variable's name, or how some begin and then `*`.
    VariablePattern(String) from String, |pattern| {
        let start = pattern.strip_suffix('*').unwrap_or(&pattern);
        let otherwise = format!("\"{pattern}\" must be NAME or PREFIX*");
        require(is_variable_name(start), pattern.clone(), &otherwise)
    }
);
checked!(
    /// A program's name, or its path.
    Program(String) from String, |text| Ok(expand(&text)?.display().to_string())
);

/// A path with a leading `~`, `$NAME` or `${NAME}` replaced by what it stands for.
pub fn expand(text: &str) -> Result<PathBuf, String> {
    let (first, rest) = text.split_once('/').unwrap_or((text, ""));
    let variable = first.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
    let root = match variable {
        None if first == "~" => env::home(),
        None => return Ok(text.into()),
        Some("XDG_RUNTIME_DIR") => runtime_folder(),
        Some(name) => env::var(name).ok_or(format!("names ${name}, which is not set"))?.into(),
    };
    Ok(root.join(rest).components().collect())
}

/// `$XDG_RUNTIME_DIR`, or the folder under `/tmp` that stands in for it.
pub fn runtime_folder() -> PathBuf {
    env::var("XDG_RUNTIME_DIR")
        .unwrap_or_else(|| format!("/tmp/robot-army-{}", env::user_id()))
        .into()
}

impl TopicUrl {
    /// The server's URL keeps its last slash.
    pub fn server_and_topic(&self) -> (&str, &str) {
        self.split_at(self.rfind('/').map_or(0, |slash| slash + 1))
    }
}

/// What a step does.
#[derive(Clone, Debug)]
pub enum Action {
    Run(String),
    Link(String),
    Copy(String),
}

impl Action {
    /// Its key in the config, and that key's value.
    pub fn as_written(&self) -> (&'static str, &str) {
        match self {
            Action::Run(line) => ("run", line),
            Action::Link(path) => ("link", path),
            Action::Copy(path) => ("copy", path),
        }
    }

    /// The path that it brings from the clone into the worktree, if any.
    pub fn brings(&self) -> Option<&str> {
        match self {
            Action::Run(_) => None,
            Action::Link(path) | Action::Copy(path) => Some(path),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenStep {
    run: Option<String>,
    link: Option<Inside>,
    copy: Option<Inside>,
    timeout: Option<Seconds>,
}

/// One `post_create` or `pre_remove` step.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenStep")]
pub struct Step {
    pub action: Action,
    pub timeout: Option<Seconds>,
}

impl TryFrom<WrittenStep> for Step {
    type Error = &'static str;

    fn try_from(step: WrittenStep) -> Result<Step, &'static str> {
        let action = match (step.run, step.link, step.copy) {
            (Some(line), None, None) => Action::Run(line),
            (None, Some(path), None) => Action::Link(path.0),
            (None, None, Some(path)) => Action::Copy(path.0),
            _ => return Err("each step needs exactly one of run, link and copy"),
        };
        Ok(Step { action, timeout: step.timeout })
    }
}

/// Dollars for a million tokens of each kind.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: Dollars,
    pub output: Dollars,
    pub cache_write: Option<Dollars>,
    pub cache_read: Option<Dollars>,
}

impl Prices {
    /// In the order that `Tokens::cost` takes. A cache price defaults to that of input.
    pub fn by_kind(&self) -> [f64; 4] {
        let cache_write = self.cache_write.as_ref().unwrap_or(&self.input);
        let cache_read = self.cache_read.as_ref().unwrap_or(&self.input);
        [self.input.0, cache_write.0, cache_read.0, self.output.0]
    }
}

/// A project board, by its number or its URL.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "must be a project's number or its URL")]
pub enum Project {
    Number(u64),
    Named(String),
}

/// An instruction for each Spec Kit command.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpecKitCommands {
    pub specify: Option<String>,
    pub plan: Option<String>,
    pub tasks: Option<String>,
    pub implement: Option<String>,
}

impl SpecKitCommands {
    pub fn of(&self, step: speckit::Step) -> Option<&str> {
        match step {
            speckit::Step::Specify => self.specify.as_deref(),
            speckit::Step::Plan => self.plan.as_deref(),
            speckit::Step::Tasks => self.tasks.as_deref(),
            speckit::Step::Implement => self.implement.as_deref(),
        }
    }
}

names! { SandboxLevel { Checkout = "checkout", Strict = "strict", Off = "off" } }

names! {
    PermissionMode {
        Auto = "auto",
        AcceptEdits = "acceptEdits",
        Manual = "manual",
        DontAsk = "dontAsk",
        Plan = "plan",
        BypassPermissions = "bypassPermissions",
    }
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;

    use super::*;

    /// Reads a value as it is written after `key =`.
    fn read<T: DeserializeOwned>(written: &str) -> Option<T> {
        let table: toml::Table = format!("key = {written}").parse().unwrap();
        table["key"].clone().try_into().ok()
    }

    #[test]
    fn whole_numbers_are_bare_and_within_bounds() {
        assert_eq!(read::<Count>("0").unwrap().0, 0);
        assert_eq!(read::<Delay>("0").unwrap().0, Duration::ZERO);
        assert_eq!(read::<Seconds>("31536000").unwrap().as_secs(), 31_536_000);
        for bad in ["0", "-1", "1.5", "'5'", "31536001"] {
            assert!(read::<Positive>(bad).is_none(), "{bad}");
            assert!(read::<Seconds>(bad).is_none(), "{bad}");
        }
    }

    #[test]
    fn a_path_inside_a_checkout_cannot_leave_it_or_reach_git() {
        assert_eq!(read::<Inside>("'./docs//BACKLOG.md'").unwrap().0, "docs/BACKLOG.md");
        for bad in ["''", "'.'", "'/srv/a'", "'../a'", "'a/../../b'", "'.git/config'", "'a/.git'"] {
            assert!(read::<Inside>(bad).is_none(), "{bad}");
        }
    }

    #[test]
    fn a_place_is_absolute_once_it_is_expanded() {
        assert_eq!(read::<Place>("'/srv/$a/~'").unwrap().0, Path::new("/srv/$a/~"));
        assert!(read::<Place>("'relative'").is_none());
        assert_eq!(expand("~/a"), Ok(env::home().join("a")));
        assert_eq!(
            expand("${RA_NEVER_SET}/a"),
            Err("names $RA_NEVER_SET, which is not set".into())
        );
    }

    #[test]
    fn a_url_is_for_the_web_and_loses_its_last_slash() {
        assert_eq!(read::<Url>("'https://example.test/v3/'").unwrap().0, "https://example.test/v3");
        assert!(read::<Url>("'ftp://example.test'").is_none());
        assert!(read::<Url>("'example.test'").is_none());
    }

    #[test]
    fn a_topics_url_ends_in_a_name_that_ntfy_takes() {
        let url: TopicUrl = read("'https://example.test/ntfy/my_agents-1/'").unwrap();
        assert_eq!(url.server_and_topic(), ("https://example.test/ntfy/", "my_agents-1"));
        for bad in ["", "/", "/a.b", "/a?auth=b/c", &format!("/{}", "a".repeat(65))] {
            assert!(read::<TopicUrl>(&format!("'http://localhost{bad}'")).is_none(), "{bad}");
        }
    }

    #[test]
    fn a_step_does_exactly_one_thing() {
        assert_eq!(read::<Step>("{ copy = '.env' }").unwrap().action.brings(), Some(".env"));
        assert_eq!(read::<Step>("{ run = 'make', timeout = 5 }").unwrap().action.brings(), None);
        for bad in ["{}", "{ run = 'a', link = 'b' }", "{ run = 'a', shell = 'b' }"] {
            assert!(read::<Step>(bad).is_none(), "{bad}");
        }
    }

    #[test]
    fn a_cache_price_defaults_to_that_of_input() {
        let prices: Prices = read("{ input = 3.0, output = 15.0, cache_read = 0.5 }").unwrap();
        assert_eq!(prices.by_kind(), [3.0, 3.0, 0.5, 15.0]);
        assert!(read::<Dollars>("-0.5").is_none());
        assert!(read::<Dollars>("inf").is_none());
    }
}
