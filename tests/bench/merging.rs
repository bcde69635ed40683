//! The merge queue, against the length of the gate that it must run.

use crate::figure::{Amount, Figure};
use crate::measure::{run, time};
use crate::support::*;
use crate::unattended::workshop;

const ITEMS: usize = 8;
const GATE: &str = "sleep 5";

/// The second and the third row each add a half of what the gate refuses.
const CLASHING_AGENT: &str = r#"echo done >"$RA_REF.txt"
case $RA_ROLE:$RA_REF in
build:US-2 | build:US-3) touch "half-$RA_REF" ;;
fix:*) rm "half-$RA_REF" ;;
esac
git add -A && git commit -qm "Do $RA_REF""#;

pub fn eight_items() -> Vec<Figure> {
    vec![
        gate_lengths("8 items, 8 slots / one 5 s gate", false, 3.0),
        gate_lengths("the same, one failing on top of another / that gate", true, 6.0),
    ]
}

fn gate_lengths(what: &str, has_clash: bool, most: f64) -> Figure {
    let m = workshop(ITEMS);
    m.set(&format!(
        "daemon.max_concurrent_sessions = {ITEMS}
         dispatch.default_repo_max_sessions = {ITEMS}
         build.gates = ['{GATE}; ! ls half-US-2 half-US-3']"
    ));
    if has_clash {
        m.install("instant", CLASHING_AGENT);
    }
    let gate = time(|| run(&mut m.shell(GATE)));
    let taken = time(|| run(&mut m.release("robot-army go")));
    assert_eq!(read(m.home.join("notes/BACKLOG.md")).matches("✅ Done").count(), ITEMS);
    let repairs = m.records("build.gate").into_iter().filter(|it| it["detail"]["passed"] == false);
    assert_eq!(repairs.count() > 0, has_clash);
    Figure::ratio(what, [Amount(taken, "ms"), Amount(gate, "ms")], most)
}
