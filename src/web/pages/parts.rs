//! The small pieces that pages share. A URL from outside becomes a link only through `link`, which
//! knows the sites that we work with.

use super::PageContext;
use crate::model::names::Named;
use crate::model::time::{Time, brief};
use crate::web::html::{Html, Render, each};

names! {
    /// A colour of the stylesheet, by the name of its class.
    Tone { Plain = "plain", Info = "info", Good = "good", Warn = "warn", Bad = "bad" }
}

impl Render for Tone {
    fn render(&self) -> String {
        self.name().into()
    }
}

/// A word or two on a coloured ground.
pub fn chip(tone: Tone, text: &str) -> Html {
    html!(r#"<span class="chip {}">{}</span>"#, tone, text.replace('_', " "))
}

/// What stands in the place of a list that has nothing in it.
pub fn empty(text: &str) -> Html {
    html!(r#"<p class="empty">{}</p>"#, prose(text))
}

/// A list of `<li>` rows, or `otherwise` if there are none.
pub fn rows(rows: impl IntoIterator<Item = Html>, otherwise: &str) -> Html {
    list("rows", rows, otherwise)
}

/// As `rows`, for entries that each have a box of their own.
pub fn boxes(entries: impl IntoIterator<Item = Html>, otherwise: &str) -> Html {
    list("cards", entries, otherwise)
}

fn list(class: &str, entries: impl IntoIterator<Item = Html>, otherwise: &str) -> Html {
    let mut entries = entries.into_iter().peekable();
    if entries.peek().is_none() {
        return empty(otherwise);
    }
    html!(r#"<ol class="{}">{}</ol>"#, class, entries.collect::<Html>())
}

pub fn code(text: &str) -> Html {
    html!("<code>{}</code>", text)
}

/// One of our messages, with its `commands` set as code.
pub fn prose(text: &str) -> Html {
    each(text.split('`').enumerate(), |(index, part)| {
        let is_quoted = index % 2 == 1;
        if is_quoted { code(part) } else { html!("{}", part) }
    })
}

pub fn ago(time: Time) -> Html {
    html!(
        r#"<time datetime="{}" title="{}">{} ago</time>"#,
        time.to_string(),
        time.local(),
        brief(Time::now().since(time))
    )
}

/// Named values. Those that are absent are left out.
pub fn facts<'a>(pairs: impl IntoIterator<Item = (&'a str, Option<Html>)>) -> Html {
    let present = pairs.into_iter().filter_map(|(name, value)| Some((name, value?)));
    html!(
        "<dl>{}</dl>",
        each(present, |(name, value)| html!("<dt>{}</dt><dd>{}</dd>", name, value))
    )
}

/// Lines that may quote agents and files, so that nothing in them is markup.
pub fn lines(lines: &[String]) -> Html {
    each(lines, |line| html!("<div>{}</div>", line))
}

/// Lines of an agent's terminal, if there are any.
pub fn screen(lines: &[String]) -> Option<Html> {
    (!lines.is_empty()).then(|| html!(r#"<pre class="screen">{}</pre>"#, lines.join("\n")))
}

impl PageContext<'_> {
    /// A link if the URL is on a configured forge or on Trello, else only the text.
    pub(super) fn link(&self, url: Option<&str>, text: &str) -> Html {
        match url {
            Some(url) if self.is_on_known_site(url) => {
                html!(r#"<a href="{}" rel="noreferrer">{}</a>"#, url, text)
            }
            _ => html!("{}", text),
        }
    }

    fn is_on_known_site(&self, url: &str) -> bool {
        let config = &self.view.config;
        let is_on = |site: &str| url.starts_with(&format!("{site}/"));
        let is_on_forge = config.forges.values().any(|forge| is_on(&forge.url));
        let is_on_trello = config.trello.is_some() && is_on("https://trello.com");
        is_on_forge || is_on_trello
    }
}
