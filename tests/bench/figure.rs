//! One line of the benchmark's table.

use std::fmt;

/// An amount and its unit.
#[derive(Clone, Copy)]
pub struct Amount(pub f64, pub &'static str);

pub struct Figure {
    what: String,
    ours: Amount,
    peer: Option<Amount>,
    most: f64,
}

impl Figure {
    /// Ours may be at most this many times the peer's.
    pub fn ratio(what: impl Into<String>, [ours, peer]: [Amount; 2], most: f64) -> Figure {
        Figure { what: what.into(), ours, peer: Some(peer), most }
    }

    pub fn limit(what: impl Into<String>, ours: Amount, most: f64) -> Figure {
        Figure { what: what.into(), ours, peer: None, most }
    }

    fn judged(&self) -> f64 {
        self.ours.0 / self.peer.map_or(1.0, |peer| peer.0)
    }

    pub fn is_met(&self) -> bool {
        self.judged() <= self.most
    }
}

pub fn row([what, ours, peer, ratio, target, verdict]: [&str; 6]) -> String {
    format!("  {what:<56} {ours:>10} {peer:>10} {ratio:>6} {target:>8}  {verdict}")
        .trim_end()
        .into()
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let decimals = [10.0, 100.0].iter().filter(|&&bound| self.0 < bound).count();
        write!(out, "{:.decimals$} {}", self.0, self.1)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (peer, ratio, target) = match self.peer {
            Some(peer) => {
                (peer.to_string(), format!("{:.3}", self.judged()), self.most.to_string())
            }
            None => (String::new(), String::new(), format!("{} {}", self.most, self.ours.1)),
        };
        let verdict = if self.is_met() { "met" } else { "MISSED" };
        out.write_str(&row([&self.what, &self.ours.to_string(), &peer, &ratio, &target, verdict]))
    }
}
