//! Finding a repository on its forge.

use super::*;
use crate::support::gitea::create_empty;

on_each_forge!(
    onboard_in_a_clone_finds_the_forge_from_its_remote,
    a_repository_that_the_forge_lacks_is_refused,
    doctor_passes_until_the_token_is_dead,
);

fn onboard_in_a_clone_finds_the_forge_from_its_remote(forge: &Forge) {
    let m = forge.machine();
    let shop = forge.host("shop");
    let clone = m.home.join("elsewhere");
    shop.clone_into(&clone);
    onboard_inside(&m, &clone);

    let repos = m.json("repos");
    let [repo] = list(&repos["repos"]) else { panic!("{repos}") };
    assert_eq!(text(&repo["repo_key"]), shop.key);
    assert_eq!(repo["path"], json!(clone));
    assert_eq!(repo["base_ref"], "main");
    m.started(shop.item(shop.issue("Fix it")));
}

fn a_repository_that_the_forge_lacks_is_refused(forge: &Forge) {
    let m = forge.machine();
    let key = forge.key("nothing");
    assert_mentions(&m.refused(format!("onboard {key} --yes")), &["nothing"]);
    assert_eq!(m.records("repo.onboard")[0]["detail"]["cause"], "no_such_repository");
    assert_eq!(m.json("repos")["repos"], json!([]));
}

fn doctor_passes_until_the_token_is_dead(forge: &Forge) {
    let m = forge.machine();
    forge.project(&m, "shop").issue("So that the label exists");
    assert_mentions(&m.ok("doctor"), &[&forge.key("shop")]);
    m.set_env(&forge.token_variable(), DEAD_TOKEN);
    assert_mentions(&m.cli("doctor").exits(4).stdout, &[forge.name(), "does not accept the token"]);
}

#[test]
#[ignore = "needs Gitea: make test-gitea"]
fn onboard_straight_after_a_first_push_to_gitea_takes_the_branch_that_was_pushed() {
    let forge = Forge::gitea();
    let m = forge.machine();
    create_empty(forge.user(), "shop");
    let clone = m.home.join("shop");
    let url = format!("{}/{}/shop.git", forge.server().url(), forge.user());
    git(&m.home, &["init", "--initial-branch=trunk", "shop"]);
    git(&clone, &["remote", "add", "origin", &url]);
    commit(&clone, &[("README", "shop\n")]);
    m.run_in(&clone, "git push --quiet origin trunk");

    onboard_inside(&m, &clone);
    assert_eq!(m.json("repos")["repos"][0]["base_ref"], "trunk");
}
