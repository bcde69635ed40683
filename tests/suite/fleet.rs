//! Several machines that share one queue through the git remote.

use std::collections::BTreeSet;
use std::thread;

use crate::support::github::{GIT, Repo};
use crate::support::*;

fn fleet<const N: usize>() -> ([Machine; N], Repo) {
    let github = GitHub::start();
    let shop = github.create("acme/shop", "main", &[]);
    let machines = std::array::from_fn(|number| {
        let m = Machine::using(&github);
        m.set(&format!("fleet = {{ claims = true, machine = 'box{number}' }}"));
        m.onboard(shop.clone());
        m
    });
    (machines, shop)
}

fn claims(shop: &Repo) -> Vec<String> {
    git(&shop.folder, &["for-each-ref", "--format=%(refname)", "refs/robot-army/claims/"])
        .lines()
        .map(Into::into)
        .collect()
}

#[test]
fn four_machines_drain_forty_items_with_none_run_twice_while_one_is_killed() {
    let (machines, shop) = fleet::<4>();
    let issues: Vec<Issue> = (0..40).map(|_| shop.issue("Fix it")).collect();
    for m in &machines {
        m.set("dispatch.default_repo_max_sessions = 4");
        m.script("true");
    }
    let [doomed, survivors @ ..] = &machines;
    doomed.script("work");
    let _run = doomed.cli("run").spawn();
    doomed.nth_launch(1);

    thread::scope(|scope| {
        for m in survivors {
            scope.spawn(|| {
                for count in 1..=issues.len() {
                    m.tick_until("another item is claimed", || claims(&shop).len() >= count);
                }
            });
        }
        eventually("another machine is at work", || {
            survivors.iter().any(|m| !m.launches().is_empty())
        });
        doomed.lose_power();
    });

    let launched = || {
        machines.iter().flat_map(Machine::launches).map(|launch| launch.item()).collect::<Vec<_>>()
    };
    let mut accounted: BTreeSet<String> = BTreeSet::new();
    accounted.extend(doomed.items().iter().filter(|item| item["state"] != "ready").map(Item::name));
    eventually("each has run, or was the killed machine's", || {
        accounted.extend(launched());
        accounted.len() == issues.len()
    });
    assert_eq!(launched().len(), BTreeSet::from_iter(launched()).len());
}

#[test]
fn a_claim_names_its_machine_outlives_the_session_and_is_released_by_abandon() {
    let ([first, second], shop) = fleet();
    first.script("exit 1");
    let issue = shop.issue("Fix it");
    first.reach(&issue, "failed");
    assert_eq!(claims(&shop), ["refs/robot-army/claims/1"]);
    second.settle();
    assert_eq!(second.standing(&issue), "claimed_elsewhere");
    assert_mentions(&second.ok("why 1"), &["box0"]);
    second.started(shop.issue("The next one is not held up")).finish();

    first.ok("abandon 1");
    first.ok("reconcile");
    second.started(&issue);
}

#[test]
fn cleanup_releases_the_claim() {
    let ([m], shop) = fleet();
    m.script("true");
    let issue = shop.issue("Fix it");
    m.reach(&issue, "awaiting_review");
    issue.close();
    m.reach(&issue, "done");
    assert_eq!(claims(&shop).len(), 1);
    m.ok("cleanup 1");
    m.tick_until("the claim is released", || claims(&shop).is_empty());
}

#[test]
fn a_stale_claim_is_reported_and_is_taken_over_only_by_force() {
    let ([first, second], shop) = fleet();
    let issue = shop.issue("Fix it");
    first.started(&issue);
    first.lose_power();
    second.set_clock("+2h");
    second.settle();
    assert_eq!(second.standing(&issue), "claimed_elsewhere");
    assert_eq!(second.anomalies(), ["stale_claim"]);
    assert_mentions(&second.ok("why 1"), &["box0", "--force"]);
    second.refused("retry 1");

    second.ok("retry 1 --force");
    second.started(&issue);
    first.tick();
    assert_mentions(&first.refused("restart 1"), &["box1"]);
    first.ok("abandon 1");
    first.tick();
    assert_eq!(claims(&shop).len(), 1, "it is no longer the first machine's to release");
}

#[test]
fn a_machine_that_cannot_write_to_the_remote_starts_nothing() {
    let ([m], shop) = fleet();
    m.github.fail("* *git-receive-pack", Fault::status(503));
    let issue = shop.issue("Fix it");
    m.try_tick();
    assert_eq!((m.standing(&issue).as_str(), m.session_count()), ("unreachable", 0));
}

#[test]
fn a_claim_whose_reply_is_lost_is_still_ours() {
    let ([m], shop) = fleet();
    m.github.fail_times(1, "POST *git-receive-pack", Fault::LoseReply);
    m.started(shop.issue("Fix it"));
}

#[test]
fn a_rehearsal_claims_nothing() {
    let ([m], shop) = fleet();
    shop.issue("Fix it");
    m.ok("run --once --effect-level no-remote");
    m.nth_launch(1);
    assert!(claims(&shop).is_empty());
}

fn share_records(machines: &[Machine]) -> Repo {
    let records = machines[0].github.create("acme/records", "main", &[]);
    for m in machines {
        m.set(&format!("fleet.records_remote = '{}'", records.clone_url()));
        crate::unattended::leave(m);
    }
    records
}

#[test]
fn machines_share_their_records_and_no_prompt_or_transcript() {
    let (machines, shop) = fleet::<2>();
    let records = share_records(&machines);
    let [first, second] = &machines;
    first.script("echo Private thoughts.; save a");
    first.reach(shop.issue_saying("Mend the gate", "Private wording."), "awaiting_review");

    let shared = || git(&records.folder, &["log", "--all", "--patch"]);
    first.tick_until("the records are pushed", || shared().contains("Mend the gate"));
    assert_mentions(&shared(), &["status.md"]);
    assert_omits(&shared(), &["Private"]);
    second.tick_until("the other machine is seen", || second.ok("status --fleet").contains("box0"));
    assert_mentions(&second.ok("status --fleet"), &["Mend the gate", "sync"]);
}

#[test]
fn an_outage_of_the_records_remote_delays_nothing() {
    let (machines, shop) = fleet::<1>();
    share_records(&machines);
    let [m] = &machines;
    m.github.fail(&GIT.replace("*.git", "*/records.git"), Fault::Stall);
    m.reach(shop.issue("Fix it"), "awaiting_review");
    assert_mentions(&m.ok("status --fleet"), &["never"]);
}

#[test]
fn a_claim_is_renewed_while_it_is_held() {
    let (machines, shop) = fleet::<2>();
    let [first, second] = &machines;
    let issue = shop.issue("Fix it");
    first.started(&issue);
    machines.iter().for_each(|m| m.set_clock("+2h"));
    machines.iter().for_each(Machine::tick);
    assert_eq!(second.standing(&issue), "claimed_elsewhere");
    assert!(second.anomalies().is_empty());
}

#[test]
fn a_machine_that_was_taken_over_while_it_slept_stops_its_agent() {
    let ([first, second], shop) = fleet();
    let issue = shop.issue("Fix it");
    let sleeper = first.started(&issue).process;
    second.set_clock("+2h");
    second.tick();
    second.ok("retry 1 --force");
    second.started(&issue);

    first.set_clock("+2h");
    first.tick();
    assert!(!sleeper.is_alive());
}
