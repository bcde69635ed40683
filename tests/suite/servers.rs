//! Against real servers, which `make test-servers` provides.

use crate::support::*;

#[test]
#[ignore = "needs ntfy: make test-servers"]
fn ntfy_shows_the_longest_message_whole_once_it_takes_the_token() {
    let m = Machine::new();
    let ntfy = m.real_ntfy();
    let token_file = m.home.join("ntfy-token");
    files::write_secret(&token_file, &format!("tk_{}", "0".repeat(29)));
    m.set("notifications.events = ['failure']");
    m.set(&format!("hooks.post_create = [{{ run = 'echo {}; false' }}]", "😀".repeat(3000)));
    let issue = m.project("shop").issue(&format!("Réparer {}", "😀".repeat(240)));
    m.reach(&issue, "failed");
    assert_mentions(&m.cli("drain").exits(1).stderr, &["ntfy", "401"]);

    files::write_secret(&token_file, &ntfy.token);
    m.ok("drain");
    let [message] = &ntfy.messages()[..] else { panic!("{:?}", ntfy.messages()) };
    assert_mentions(text(&message["title"]), &["failure", "acme/shop", "Réparer 😀"]);
    assert_mentions(text(&message["message"]), &[&"😀".repeat(500)]);
    assert_eq!((text(&message["click"]), &message["attachment"]), (&*issue.url(), &Value::Null));
}
