//! What a person looks at, behind a long history.

use crate::figure::Figure;
use crate::measure::{fetch, race_commands, race_pages, run, tool};
use crate::support::Machine;

/// A machine with 4 items running and 46 queued.
fn at_work(finished: u32) -> Machine {
    let m = Machine::new();
    let shop = m.project("shop");
    if finished > 0 {
        m.finish_items(&shop, finished);
    }
    m.set("dispatch.default_repo_max_sessions = 4");
    m.script("exec sleep 600");
    (1..=50).for_each(|n| drop(shop.issue(&format!("Stock shelf {n}"))));
    m.tick();
    assert_eq!(m.items().len(), finished as usize + 50);
    m
}

pub fn over_finished_items() -> Vec<Figure> {
    let sides = [10_000, 0].map(at_work);
    let (mut status, mut node) =
        (sides[0].release("robot-army status"), sides[0].command(tool("node")));
    node.args(["-e", "0"]);
    assert!(run(&mut status).contains("Stock shelf 50"));
    let what = "status, 10,000 finished and 50 open / node -e 0";
    let mut figures = vec![Figure::ratio(what, race_commands(51, [status, node]), 0.25)];

    let servers = sides.each_ref().map(Machine::serve_release);
    for path in ["/", "/queue"] {
        assert!(servers.iter().all(|web| fetch(web, path).contains("Stock shelf")));
        let what = format!("{path}, 50 open: 10,000 finished / none");
        figures.push(Figure::ratio(what, race_pages(&servers, path), 2.0));
    }
    figures
}
