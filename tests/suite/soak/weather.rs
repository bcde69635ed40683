//! What goes wrong during a soak.

use std::collections::BTreeMap;

use super::*;

/// Kills the toolkit's processes on the soak's machine, a few for each item. Gives a count by program.
pub fn kill(soak: &Soak, mut random: Rng) -> BTreeMap<String, usize> {
    let (mut victims, folder) = (BTreeMap::new(), cli::binary("any").parent().unwrap().to_owned());
    while soak.goes_on() {
        sleep(Duration::from_millis(random.u64(..20)));
        let open_so_far = soak.items.min(soak.finished.load(SeqCst) + soak.items.min(WINDOW) / 2);
        if soak.kills.load(SeqCst) >= open_so_far * KILLS_PER_ITEM {
            continue;
        }
        let named = |process: Process| {
            let program = std::fs::read_link(format!("/proc/{}/exe", process.0)).ok()?;
            Some((program.strip_prefix(&folder).ok()?.to_str()?.to_owned(), process))
        };
        let mut live: Vec<_> = soak.m.processes().into_iter().filter_map(named).collect();
        // Otherwise the ones that are always there would take the kills from the short passes.
        live.retain(|(name, _)| match name.as_str() {
            "ra-status" => false,
            "robot-army" => random.u8(..100) == 0,
            "ra-poll" => random.u8(..10) == 0,
            "ra-session" | "ra-build" | "ra-dispatch" => random.u8(..3) == 0,
            _ => true,
        });
        if let Some((name, process)) = random.choice(live).filter(|(_, process)| process.is_alive())
        {
            process.signal(Signal::SIGKILL);
            *victims.entry(name).or_default() += 1;
            soak.kills.fetch_add(1, SeqCst);
            sleep(Duration::from_millis(random.u64(..100)));
        }
    }
    victims
}

/// Gives GitHub one fault after another. Says how many.
pub fn break_github(soak: &Soak, mut random: Rng) -> usize {
    let writes = "P* /api/v3/*";
    // No write is stalled before it takes effect: GitHub offers no way to tell that from a lost one.
    let faults = [
        (github::API, Fault::status(502)),
        (github::API, Fault::HangUp),
        (github::GRAPHQL, Fault::Stall),
        ("GET /api/*", Fault::Stall),
        (github::GIT, Fault::status(503)),
        ("POST *git-receive-pack", Fault::LoseReply),
        (writes, Fault::status(500)),
        (writes, Fault::LoseReply),
        (writes, Fault::LoseReply),
        (writes, Fault::StallReply),
    ];
    let mut given = 0;
    while soak.goes_on() {
        // However short the soak, the first write of each kind loses its reply.
        for first in ["POST */comments", "POST */issues", "POST */pulls", "PUT */merge"] {
            if soak.m.github.requests(first).is_empty() {
                soak.m.github.fail_times(1, first, Fault::LoseReply);
            }
        }
        let (pattern, fault) = random.choice(&faults).unwrap();
        soak.m.github.fail_times(1, pattern, fault.clone());
        sleep(Duration::from_millis(random.u64(200..1500)));
        soak.m.github.heal();
        given += 1;
    }
    given
}
