//! Requests for changes go back to the agent, from trusted people only.

use super::*;

on_each_forge!(
    only_a_trusted_request_goes_back_and_with_its_line_comments,
    the_author_who_may_only_comment_asks_for_changes_in_words,
);

fn only_a_trusted_request_goes_back_and_with_its_line_comments(forge: &Forge) {
    let o = Opened::on(forge);
    o.m.set(&format!("follow_up.trusted = ['{COLLEAGUE}']"));
    o.review(STRANGER, Verdict::RequestChanges, "Strange summary.", &[("1.txt", "Strange line.")]);
    o.review(COLLEAGUE, Verdict::RequestChanges, "Withdrawn.", &[]);
    o.review(COLLEAGUE, Verdict::Approve, "On second thoughts, it is fine.", &[]);
    o.assert_at_rest();

    o.review(COLLEAGUE, Verdict::RequestChanges, "See below.", &[("1.txt", "Rename it.")]);
    let prompt = o.await_fix();
    for words in ["See below.", "1.txt:1", "Rename it."] {
        assert_fenced(&prompt, words);
    }
    assert_omits(&prompt, &["Strange", "Withdrawn"]);
}

fn the_author_who_may_only_comment_asks_for_changes_in_words(forge: &Forge) {
    let o = Opened::on(forge);
    o.review(forge.user(), Verdict::Comment, "Just a thought.", &[]);
    o.assert_at_rest();

    o.review(forge.user(), Verdict::Comment, "Changes requested", &[("1.txt", "Rename it.")]);
    let prompt = o.await_fix();
    assert_fenced(&prompt, "Rename it.");
    assert_omits(&prompt, &["Just a thought"]);
}
