//! What counts as a secret, and taking secrets out of text.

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
    words.filter(|w| w.len() >= SHORTEST_TOKEN && TOKEN_PREFIXES.iter().any(|p| w.starts_with(p)))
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
        if is_secret_name(name) && !value.starts_with('/') {
            self.add(value);
        }
    }

    /// Takes out the values that we know.
    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED))
    }

    /// Takes out the values that we know, and whatever else is shaped like a token.
    pub fn scrub(&self, text: &str) -> String {
        tokens_in(text).fold(self.hide(text), |text, token| text.replace(token, REDACTED))
    }

    /// Takes from `pending` what is safe to write, leaving an end that may begin a secret.
    pub fn scrub_stream(&self, pending: &mut Vec<u8>) -> Vec<u8> {
        for secret in &self.0 {
            let found: Vec<usize> = memmem::find_iter(pending, secret).collect();
            for start in found.into_iter().rev() {
                pending.splice(start..start + secret.len(), REDACTED.bytes());
            }
        }
        let begun = |secret: &String| {
            (1..secret.len()).rev().find(|&n| pending.ends_with(&secret.as_bytes()[..n]))
        };
        let held = self.0.iter().filter_map(begun).max().unwrap_or(0);
        pending.drain(..pending.len() - held).collect()
    }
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
            let (mut pending, mut written) = (Vec::new(), Vec::new());
            for piece in b"a hunter2-hunter2 b hunter hunter2-hunter2.".chunks(random.usize(1..20))
            {
                pending.extend(piece);
                written.extend(secrets.scrub_stream(&mut pending));
            }
            assert_eq!(written, b"a <redacted> b hunter <redacted>.");
        }
    }

    #[test]
    fn an_unknown_token_is_known_by_its_shape() {
        let text = format!("url=https://x:ghp_{}@host ghp_short", "a".repeat(36));
        assert_eq!(Secrets::default().scrub(&text), "url=https://x:<redacted>@host ghp_short");
    }
}
