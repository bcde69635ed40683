//! Several forges on one machine.

use super::*;

#[test]
fn two_githubs_each_have_their_own_work_and_troubles() {
    each_has_its_own_work_and_troubles(&[Forge::github(), Forge::named_github()]);
}

#[test]
#[ignore = "needs Gitea: make test-gitea"]
fn gitea_and_two_githubs_each_have_their_own_work_and_troubles() {
    each_has_its_own_work_and_troubles(&[Forge::github(), Forge::gitea(), Forge::named_github()]);
}

/// Every forge has a `shop`, with issues of the same numbers.
fn each_has_its_own_work_and_troubles(forges: &[Forge]) {
    let m = Machine::offline();
    m.script("true");
    for forge in forges {
        forge.introduce(&m);
    }
    let shops: Vec<Hosted> = forges.iter().map(|forge| forge.host("shop")).collect();
    for (forge, shop) in forges.iter().zip(&shops) {
        let clone = m.home.join(forge.name());
        shop.clone_into(&clone);
        onboard_inside(&m, &clone);
    }

    let named = forges.last().unwrap().name();
    let refusal = m.refused("onboard mistyped:acme/shop --yes");
    assert_mentions(&refusal, &["[forges.mistyped]", &format!("{named}:owner/name")]);

    for (forge, shop) in forges.iter().zip(&shops) {
        m.set_env(&forge.token_variable(), DEAD_TOKEN);
        let waiting = shop.item(shop.issue(&format!("For {}", forge.name())));
        let trouble = format!("forge {} token_refused", forge.name());
        m.tick_until(&trouble, || troubles(&m) == [trouble.as_str()]);
        for other in shops.iter().filter(|other| other.key != shop.key) {
            m.reach(other.item(other.issue("Meanwhile")), "awaiting_review");
        }
        assert!(m.launches_of(&waiting).is_empty());
        assert_eq!(troubles(&m), [trouble]);

        m.set_env(&forge.token_variable(), forge.token());
        assert_mentions(&m.cli("pardon").exits(0).stderr, &["whether each trouble is over"]);
        m.reach(&waiting, "awaiting_review");
        assert_mentions(&m.started(&waiting).prompt, &[&format!("For {}", forge.name())]);
        assert!(troubles(&m).is_empty());
    }

    assert_each_kept_to_itself(&m, forges, &shops);
}

fn assert_each_kept_to_itself(m: &Machine, forges: &[Forge], shops: &[Hosted]) {
    m.settle();
    for (forge, shop) in forges.iter().zip(shops) {
        for number in (1..).take(forges.len()) {
            assert_eq!(shop.comments(number).len(), 1, "{}", shop.item(number));
            let worktree = m.item(shop.item(number)).worktree();
            let origin = git(&worktree, &["remote", "get-url", "origin"]);
            assert_mentions(&origin, &[&format!("{}/", forge.server().url())]);
        }
        let heard = format!("{:?}", forge.server().requests("*"));
        // The two fakes take the same token.
        for other in forges.iter().filter(|other| other.kind() != forge.kind()) {
            assert_omits(&heard, &[other.token()]);
        }
    }
}

/// Each as its scope, its name and its cause.
fn troubles(m: &Machine) -> Vec<String> {
    let describe = |it: &Value| ["scope", "name", "cause"].map(|key| text(&it[key])).join(" ");
    list(&m.json("status")["troubles"]).iter().map(describe).collect()
}
