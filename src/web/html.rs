//! HTML in which text cannot become markup: whatever is not already `Html` is escaped.

#[derive(Clone, Default)]
pub struct Html(pub String);

/// As `format!`, with each argument rendered. `concat!` rules out `{name}`, which would skip that.
macro_rules! html {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        $crate::web::html::Html(format!(concat!($template) $(, $crate::web::html::Render::render(&$argument))*))
    };
}

/// What can stand in a template, and the markup that it becomes.
pub trait Render {
    fn render(&self) -> String;
}

impl Render for Html {
    fn render(&self) -> String {
        self.0.clone()
    }
}

impl Render for str {
    fn render(&self) -> String {
        // The ampersand goes first, since every entity holds one.
        crate::model::text::clean(self)
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('"', "&quot;")
            .replace('\'', "&#39;")
    }
}

macro_rules! render_as_text {
    ($($type:ty),+) => {$(
        impl Render for $type {
            fn render(&self) -> String {
                self.to_string().as_str().render()
            }
        }
    )+};
}

render_as_text!(crate::model::id::ItemId, String, i64, u32, u64, usize);

impl<T: Render + ?Sized> Render for &T {
    fn render(&self) -> String {
        (*self).render()
    }
}

impl<T: Render> Render for Option<T> {
    fn render(&self) -> String {
        self.as_ref().map(T::render).unwrap_or_default()
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Html {
        Html(parts.into_iter().map(|part| part.0).collect())
    }
}

/// Each of the things as HTML, one after another.
pub fn each<T>(things: impl IntoIterator<Item = T>, show: impl FnMut(T) -> Html) -> Html {
    things.into_iter().map(show).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_escaped_once_and_markup_never() {
        let inner = html!("<b>{}</b>", "<i a='1' b=\"2\">&amp;\x1b");
        assert_eq!(
            html!("<p>{}{}</p>", inner, None::<String>).0,
            "<p><b>&lt;i a=&#39;1&#39; b=&quot;2&quot;&gt;&amp;amp;</b></p>"
        );
    }
}
