//! A base that moves under a pull request.

use super::*;

on_each_forge!(only_a_real_conflict_goes_back_and_is_pushed_resolved);

fn only_a_real_conflict_goes_back_and_is_pushed_resolved(forge: &Forge) {
    let o = Opened::on(forge);
    o.m.script_for(Cue::Role("fix"), "echo both >1.txt");
    let head = o.pull().head;
    // Gitea calls a pull request unmergeable while it is still working that out.
    o.shop.push("main", &[("other.txt", "No trouble to anyone.\n")]);
    o.assert_at_rest();
    assert_eq!(o.pull().head, head);

    let base = o.shop.push("main", &[("1.txt", "Someone got here first.\n")]);
    o.await_fix();
    let head = o.pull().head;
    assert_eq!(o.shop.inspect(&["merge-base", "main", &head]), base);
    assert_eq!(o.shop.inspect(&["show", &format!("{head}:1.txt")]), "both");
}
