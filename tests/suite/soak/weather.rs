//! What goes wrong during a soak.

use std::collections::BTreeMap;
use std::fmt;

use super::outages::Outage;
use super::*;

/// Kills the toolkit's processes on the soak's machine, a few for each item. Gives a count by program.
pub fn kill(soak: &Soak, mut random: Rng) -> BTreeMap<String, usize> {
    let (mut victims, folder) = (BTreeMap::new(), cli::binary("any").parent().unwrap().to_owned());
    while soak.goes_on() {
        sleep(Duration::from_millis(random.u64(..20)));
        let items = soak.plan.items;
        let open_so_far = items.min(soak.finished.load(SeqCst) + items.min(WINDOW) / 2);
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
            if let Some(session_id) = session_of(process) {
                soak.note_killed(&session_id);
            }
            process.signal(Signal::SIGKILL);
            *victims.entry(name).or_default() += 1;
            soak.kills.fetch_add(1, SeqCst);
            sleep(Duration::from_millis(random.u64(..100)));
        }
    }
    victims
}

/// A wrapper's argument is its launch file, `ra-ITEM-SESSION.launch`.
fn session_of(process: Process) -> Option<String> {
    let launch_file = process.arguments().pop()?;
    Some(launch_file.strip_suffix(".launch")?.rsplit('-').next()?.to_owned())
}

/// What has been broken.
#[derive(Default)]
pub struct History {
    faults: usize,
    outages: BTreeMap<Outage, usize>,
    lengths: Vec<Duration>,
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let History { faults, outages, lengths } = self;
        let longest = lengths.iter().max().copied().unwrap_or_default();
        let total: Duration = lengths.iter().sum();
        writeln!(f, "faults that GitHub was given: {faults}")?;
        write!(
            f,
            "outages: {}, of up to {longest:.1?}, {total:.0?} in all: {outages:?}",
            lengths.len()
        )
    }
}

/// Gives GitHub one fault after another, with the outages between them spread over the items.
pub fn break_things(soak: &Soak, mut random: Rng) -> History {
    let Plan { items, rounds, longest_outage, .. } = soak.plan;
    let mut outages = Outage::ROUND.repeat(rounds);
    random.shuffle(&mut outages);
    // The last items are left out, so that every outage has work to stop.
    let spread_over = items - SLOTS;
    let mut history = History::default();
    let mut for_faults = random.fork();
    let mut give_fault = || {
        fault_github(soak, &mut for_faults);
        history.faults += 1;
    };
    for (place, &outage) in outages.iter().enumerate() {
        give_fault();
        while soak.goes_on() && soak.finished.load(SeqCst) < place * spread_over / outages.len() {
            give_fault();
        }
        if !soak.goes_on() {
            break;
        }
        let length = outage.length(longest_outage, &mut random);
        outage.last_for(length, soak, &mut random);
        *history.outages.entry(outage).or_default() += 1;
        history.lengths.push(length);
    }
    soak.are_outages_over.store(true, SeqCst);
    while soak.goes_on() {
        give_fault();
    }
    history
}

/// One request may go wrong in the next second or so.
fn fault_github(soak: &Soak, random: &mut Rng) {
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
}
