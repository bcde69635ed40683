//! What an item's unattended agents, and their user, have said.

use super::parts::{ago, rows};
use crate::model::build::words::Words;
use crate::web::html::Html;

/// Newest first. `None` if nothing has been said.
pub fn section(said: &[Words]) -> Option<Html> {
    let entries = rows(said.iter().rev().map(entry), "");
    (!said.is_empty()).then(|| html!("<h2>What was said</h2>{}", entries))
}

fn entry(words: &Words) -> Html {
    let body = words.body();
    html!(
        r#"<li><p class="meta"><b>{}</b>{}</p>{}</li>"#,
        words.heading(),
        ago(words.at),
        (!body.is_empty()).then(|| html!(r#"<pre class="screen">{}</pre>"#, body))
    )
}
