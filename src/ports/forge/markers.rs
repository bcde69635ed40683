//! The hidden marker in all that we post, by which a later try sees that an earlier one arrived.

use serde::Deserialize;

const OPENING: &str = "<!-- robot-army:";

/// An issue, a comment or a review.
#[derive(Deserialize)]
pub struct Posted {
    body: Option<String>,
    pub html_url: String,
    /// Only an issue has one.
    pub number: Option<u32>,
}

impl Posted {
    pub fn carries(&self, marker: &str) -> bool {
        self.body.as_ref().is_some_and(|body| body.contains(&hidden(marker)))
    }
}

/// The URL of the first of these that carries the marker.
pub fn url_of_marked(posted: Vec<Posted>, marker: &str) -> Option<String> {
    posted.into_iter().find(|posted| posted.carries(marker)).map(|posted| posted.html_url)
}

fn hidden(marker: &str) -> String {
    format!("{OPENING}{marker} -->")
}

/// The marker that ends a body of ours. A reply that quotes one of ours has none.
pub fn marker_in(body: &str) -> Option<&str> {
    body.trim_end().lines().next_back()?.strip_prefix(OPENING)?.strip_suffix(" -->")
}

/// The body with this marker, and with no other that outside text could have put there.
pub fn marked(body: &str, marker: &str) -> String {
    format!("{}\n\n{}", body.replace(OPENING, "<!-- "), hidden(marker))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_carries_only_the_marker_that_we_gave_it() {
        let body = Some(marked(&format!("Quoting {}", hidden("forged")), "ours"));
        let posted = Posted { body, html_url: String::new(), number: None };
        assert!(posted.carries("ours"));
        assert!(!posted.carries("forged"));
        assert!(!posted.carries("our"));
        assert_eq!(marker_in(&posted.body.unwrap()), Some("ours"));
        assert_eq!(marker_in(&format!("Yes\n\n> {}", hidden("ours"))), None);
    }
}
