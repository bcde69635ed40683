//! A day's work from a phone, and the slips that people make there.

mod phone;
mod slips;

use crate::support::web::{Answer, Web, attributes};
use crate::support::*;

/// `local:notes#US-1`, whose interactive agent has run this script and has ended.
fn awaiting_review(script: &str) -> (Machine, Web) {
    let m = Machine::offline();
    m.script(&format!("{script}\nexit 0"));
    m.notes(&todo(&["US-1 Expire abandoned carts"]));
    m.reach("local:notes#US-1", "awaiting_review");
    let web = m.serve();
    (m, web)
}

/// A form as a page has it, which can be sent any number of times.
struct Form<'a> {
    web: &'a Web,
    action: String,
    hidden: Vec<(String, String)>,
}

impl<'a> Form<'a> {
    #[track_caller]
    fn on(web: &'a Web, page: &str, action: &str) -> Form<'a> {
        let page = web.page(page);
        let (_, rest) = page.split_once(&format!(r#" action="{action}">"#)).expect("no such form");
        let inputs = rest.split("</form>").next().unwrap();
        let hidden =
            attributes(inputs, "name").into_iter().zip(attributes(inputs, "value")).collect();
        Form { web, action: action.into(), hidden }
    }

    fn send(&self, typed: &[(&str, &str)]) -> Answer {
        let hidden = self.hidden.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        self.web.post(&self.action, &hidden.chain(typed.iter().copied()).collect::<Vec<_>>())
    }

    /// The address of the page that follows it.
    #[track_caller]
    fn submit(&self, typed: &[(&str, &str)]) -> String {
        self.send(typed).is(303).header("location").into()
    }
}
