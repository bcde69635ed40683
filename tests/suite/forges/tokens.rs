//! Where a forge's token comes from, and where it must not go.

use super::*;

on_each_forge!(
    the_token_reaches_no_unattended_agent_no_gate_and_no_file,
    the_token_can_come_from_a_file_and_is_redacted,
);

fn the_token_reaches_no_unattended_agent_no_gate_and_no_file(forge: &Forge) {
    let m = unattended(forge);
    m.set_env("A_COPY", forge.token());
    m.set("build.gates = ['env >~/gate.env']");
    let shop = forge.project(&m, "shop");
    m.reach(shop.item(shop.issue("Fix it")), "awaiting_review");

    assert_omits(&format!("{:?}", m.nth_launch(1).environment), &[forge.token()]);
    assert_omits(&read(m.home.join("gate.env")), &[forge.token()]);
    assert_not_stored(&m.home, forge.token());
    assert_not_stored(&m.runtime, forge.token());
}

fn the_token_can_come_from_a_file_and_is_redacted(forge: &Forge) {
    let m = forge.machine();
    m.remove_env(&forge.token_variable());
    files::write_secret(&m.home.join("token"), &format!("{}\n", forge.token()));
    m.set(&format!("{}.token_file = '~/token'", forge.section()));
    m.unset(&format!("{}.token_env", forge.section()));
    m.set("hooks.post_create = [{ run = 'echo using $(cat ~/token); false' }]");
    let shop = forge.project(&m, "shop");

    let item = m.reach(shop.item(shop.issue("Fix it")), "failed");
    assert_mentions(item.failure(), &["using <redacted>"]);
    assert_not_stored(&m.state, forge.token());
}
