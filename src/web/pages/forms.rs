//! Forms that post. Each names the page that it is on, so that it is acted on once however often it
//! is sent, and leads back there.

use super::PageContext;
use crate::web::html::Html;

#[derive(Clone, Copy)]
pub enum ButtonStyle {
    Plain,
    /// The likeliest thing to do next.
    Primary,
    /// It confirms something destructive.
    Danger,
}

impl ButtonStyle {
    pub fn class(self) -> &'static str {
        match self {
            ButtonStyle::Plain => "",
            ButtonStyle::Primary => "primary",
            ButtonStyle::Danger => "danger primary",
        }
    }

    pub fn submit(self, label: &str) -> Html {
        html!(r#"<button class="{}">{}</button>"#, self.class(), label)
    }

    /// A link that looks like a button.
    pub fn link(self, address: &str, label: &str) -> Html {
        html!(r#"<a class="button {}" href="{}">{}</a>"#, self.class(), address, label)
    }
}

pub fn hidden(name: &str, value: &str) -> Html {
    html!(r#"<input type="hidden" name="{}" value="{}">"#, name, value)
}

/// A list to choose from. Its first choice is `unset`, which sends no value.
pub fn select(name: &str, unset: Option<&str>, choices: &[&str], chosen: Option<&str>) -> Html {
    let unset = unset.map(|label| html!(r#"<option value="">{}</option>"#, label));
    let option = |choice: &&str| {
        html!("<option{}>{}</option>", (chosen == Some(choice)).then_some(" selected"), choice)
    };
    let options: Html = choices.iter().map(option).collect();
    html!(r#"<select name="{}">{}{}</select>"#, name, unset, options)
}

impl PageContext<'_> {
    /// This page's address, without the news of a form.
    pub(super) fn here(&self) -> String {
        self.request.address(&["did"], &[])
    }

    /// A button that posts to `path`.
    pub(super) fn button(&self, path: &str, label: &str, style: ButtonStyle) -> Html {
        self.form(path, "", style.submit(label))
    }

    pub(super) fn form(&self, path: &str, class: &str, controls: Html) -> Html {
        self.form_leading_to(&self.here(), path, class, controls)
    }

    pub(super) fn form_leading_to(
        &self,
        back: &str,
        path: &str,
        class: &str,
        controls: Html,
    ) -> Html {
        html!(
            r#"<form class="{}" method="post" action="{}">{}{}{}</form>"#,
            class,
            path,
            hidden("once", &self.once),
            hidden("back", back),
            controls
        )
    }
}
