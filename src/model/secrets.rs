//! Says what counts as a secret, and takes secrets out of text.
//!
//! A secret is known in three ways: as a value that we were given, by the name of its field or
//! variable, or by the shape of a service's tokens.

use memchr::memmem;

pub const REDACTED: &str = "<redacted>";

const SECRET_NAMES: [&str; 8] = [
    "token",
    "secret",
    "password",
    "api_key",
    "user_key",
    "authorization",
    "credential",
    "private_key",
];
const TOKEN_PREFIXES: [&str; 8] =
    ["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "sk-ant-", "ATTA"];

/// Shorter values turn up in ordinary text by chance.
const SHORTEST_SECRET: usize = 8;
const SHORTEST_TOKEN: usize = 24;

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('-', "_");
    SECRET_NAMES.iter().any(|word| name.contains(word))
}

/// The words of the text that are tokens by their shape.
pub fn tokens_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '-'));
    words.filter(|word| is_token(word))
}

fn is_token(word: &str) -> bool {
    word.len() >= SHORTEST_TOKEN && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

/// Values that must never be written down.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Those among our own variables.
    pub fn from_environment() -> Secrets {
        let mut secrets = Secrets::default();
        for (name, value) in std::env::vars_os() {
            secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        secrets
    }

    pub fn add(&mut self, value: &str) {
        if value.len() >= SHORTEST_SECRET && !self.0.iter().any(|known| known == value) {
            self.0.push(value.into());
            // A secret that contains another must go first, or its remainder would stay.
            self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    /// Adds a variable's value if its name says that it is a secret, and it is no mere path.
    pub fn add_variable(&mut self, name: &str, value: &str) {
        // One key in 64 begins with a slash.
        let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
        let has_both_cases =
            value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
        let is_random = value.len() >= 32 && has_both_cases && value.chars().all(is_base64);
        let is_path = value.starts_with('/') && !is_random;
        if is_secret_name(name) && !is_path {
            self.add(value);
        }
    }

    /// Takes out the values that we know.
    pub fn hide(&self, text: &str) -> String {
        let mut hidden = text.to_owned();
        for secret in &self.0 {
            hidden = hidden.replace(secret, REDACTED);
        }
        hidden
    }

    /// Takes out the values that we know, and whatever else is shaped like a token.
    pub fn scrub(&self, text: &str) -> String {
        let mut scrubbed = self.hide(text);
        for token in tokens_in(text) {
            scrubbed = scrubbed.replace(token, REDACTED);
        }
        scrubbed
    }

    /// Takes from `pending` what is safe to write, leaving an end that may begin a secret.
    pub fn scrub_stream(&self, pending: &mut Vec<u8>) -> Vec<u8> {
        for secret in &self.0 {
            let found: Vec<usize> = memmem::find_iter(pending, secret).collect();
            for start in found.into_iter().rev() {
                pending.splice(start..start + secret.len(), REDACTED.bytes());
            }
        }
        let held_back = self.0.iter().map(|secret| overlap(pending, secret)).max().unwrap_or(0);
        pending.drain(..pending.len() - held_back).collect()
    }
}

/// How many bytes at the end of `bytes` could be the start of the secret.
fn overlap(bytes: &[u8], secret: &str) -> usize {
    let ends_with_start = |length: &usize| bytes.ends_with(&secret.as_bytes()[..*length]);
    (1..secret.len()).rev().find(ends_with_start).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_caught_however_the_stream_is_cut() {
        let mut secrets = Secrets::default();
        secrets.add_variable("MY_API_KEY", "hunter2-hunter2");
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let mut pending = Vec::new();
            let mut written = Vec::new();
            for piece in b"a hunter2-hunter2 b hunter hunter2-hunter2.".chunks(random.usize(1..20))
            {
                pending.extend(piece);
                written.extend(secrets.scrub_stream(&mut pending));
            }
            assert_eq!(written, b"a <redacted> b hunter <redacted>.");
        }
    }

    #[test]
    fn a_key_that_begins_with_a_slash_is_no_path() {
        let key = format!("/{}", "aB3+".repeat(9));
        let mut secrets = Secrets::default();
        secrets.add_variable("CLOUD_SECRET", &key);
        secrets.add_variable("SSH_KEY", "/home/me/.ssh/id");
        assert_eq!(secrets.hide(&format!("{key} /home/me/.ssh/id")), "<redacted> /home/me/.ssh/id");
    }

    #[test]
    fn a_secret_that_contains_another_leaves_no_remainder() {
        let mut secrets = Secrets::default();
        secrets.add("12345678");
        secrets.add("12345678-and-more");
        assert_eq!(secrets.hide("12345678-and-more 12345678"), "<redacted> <redacted>");
    }

    #[test]
    fn short_values_paths_and_ordinary_variables_are_no_secrets() {
        let mut secrets = Secrets::default();
        secrets.add_variable("A_TOKEN", "short");
        secrets.add_variable("A_TOKEN_FILE", "/srv/a-token");
        secrets.add_variable("EDITOR", "an-editor");
        assert_eq!(secrets.hide("short /srv/a-token an-editor"), "short /srv/a-token an-editor");
    }

    #[test]
    fn an_unknown_token_is_known_by_its_shape() {
        let text = format!("url=https://x:ghp_{}@host ghp_short", "a".repeat(36));
        assert_eq!(Secrets::default().scrub(&text), "url=https://x:<redacted>@host ghp_short");
    }
}
