//! Reads, from an agent's message about a usage limit, when that limit ends.

use std::process::Command;
use std::time::Duration;

use crate::model::time::{DAY, Time};
use crate::sys::job::Job;

/// The words that come before the time.
const LEAD_INS: [&str; 5] = ["resets at ", "reset at ", "resets ", "again at ", "again in "];
/// The parts of a written date that `date` does not understand.
const NOISE: [&str; 6] = ["th,", "st,", "nd,", "rd,", ",", " at "];
const DATE_TIMEOUT: Duration = Duration::from_secs(5);

/// Understands `…|1800000000`, and words such as `resets 10:20pm (Asia/Tokyo)`.
pub fn reset_time(message: &str) -> Option<Time> {
    if let Some((_, seconds)) = message.rsplit_once('|')
        && let Ok(seconds) = seconds.trim().parse::<u32>()
    {
        return Some(Time(i64::from(seconds) * 1000));
    }
    let (_, rest) = LEAD_INS.iter().find_map(|words| message.split_once(words))?;
    let time = match rest.split_once(" (") {
        Some((when, bracketed)) => ask_date(when, zone_in(bracketed))?,
        None => ask_date(rest, None)?,
    };
    // A time of day that has passed means tomorrow's.
    Some(if time < Time::now() { time + DAY } else { time })
}

/// The text up to the closing bracket, if it could name a time zone.
fn zone_in(bracketed: &str) -> Option<&str> {
    let zone = bracketed.split(')').next()?;
    let is_name = zone.chars().all(|c| c.is_ascii_alphanumeric() || "/_+-".contains(c));
    is_name.then_some(zone)
}

/// `date` knows the zones, and the many ways to write a time.
fn ask_date(when: &str, zone: Option<&str>) -> Option<Time> {
    let mut when = when.trim_end_matches('.').to_owned();
    for noise in NOISE {
        when = when.replace(noise, " ");
    }
    let mut date = Command::new("date");
    date.args([&format!("--date={when}"), "+%s"]);
    if let Some(zone) = zone {
        date.env("TZ", zone);
    }
    let output = Job::new(date, DATE_TIMEOUT).output().ok()?;
    let seconds: i64 = output.text().parse().ok()?;
    Some(Time(seconds.checked_mul(1000)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_the_next_such_time_in_its_own_zone() {
        let time = reset_time("You've hit your limit · resets 10:20pm (Etc/GMT-9)").unwrap();
        assert!(time.to_string().ends_with("T13:20:00Z"));
        assert!(time > Time::now() - Duration::from_secs(5));
        assert!(time <= Time::now() + DAY);
        assert_eq!(
            reset_time("Claude AI usage limit reached|1800000000"),
            Some(Time(1_800_000_000_000))
        );
        assert_eq!(reset_time("resets whenever it likes"), None);
    }
}
