//! Instants and durations. Stored and compared in UTC; local time is for display alone.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use time::format_description::well_known::Rfc3339;
use time::{OffsetDateTime, UtcOffset};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    /// Rules never call this: they are told the time.
    pub fn now() -> Time {
        SystemTime::now().into()
    }

    /// Reads a time in RFC 3339 form.
    pub fn parse(text: &str) -> Option<Time> {
        let moment = OffsetDateTime::parse(text, &Rfc3339).ok()?;
        Some(Time((moment.unix_timestamp_nanos() / 1_000_000) as i64))
    }

    /// Zero if the clock has gone back.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0) as u64)
    }

    /// As it is displayed, with its milliseconds.
    pub fn precise(self) -> String {
        let utc = self.in_utc();
        format!("{}T{}.{:03}Z", utc.date(), clock(utc), self.0.rem_euclid(1000))
    }

    pub fn utc_day(self) -> String {
        self.in_utc().date().to_string()
    }

    pub fn local_day(self) -> String {
        self.in_local_zone().date().to_string()
    }

    /// When the local day began.
    pub fn local_midnight(self) -> Time {
        let at = |moment: OffsetDateTime| Time(moment.unix_timestamp() * 1000);
        let midnight = self.in_local_zone().replace_time(time::Time::MIDNIGHT);
        // The clocks may have changed since.
        let offset_then = at(midnight).in_local_zone().offset();
        at(midnight.replace_offset(offset_then))
    }

    /// As `2026-08-29 21:31:07 -04:00`.
    pub fn local(self) -> String {
        let local = self.in_local_zone();
        let (hours, minutes, _) = local.offset().as_hms();
        let sign = if local.offset().is_negative() { '-' } else { '+' };
        format!("{} {} {sign}{:02}:{:02}", local.date(), clock(local), hours.abs(), minutes.abs())
    }

    fn in_utc(self) -> OffsetDateTime {
        OffsetDateTime::from_unix_timestamp(self.0.div_euclid(1000))
            .unwrap_or(OffsetDateTime::UNIX_EPOCH)
    }

    fn in_local_zone(self) -> OffsetDateTime {
        let utc = self.in_utc();
        UtcOffset::local_offset_at(utc)
            .ok()
            .and_then(|offset| utc.checked_to_offset(offset))
            .unwrap_or(utc)
    }
}

fn clock(moment: OffsetDateTime) -> String {
    format!("{:02}:{:02}:{:02}", moment.hour(), moment.minute(), moment.second())
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl From<SystemTime> for Time {
    fn from(moment: SystemTime) -> Time {
        Time(moment.duration_since(SystemTime::UNIX_EPOCH).map_or(0, millis))
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, duration: Duration) -> Time {
        Time(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;

    fn sub(self, duration: Duration) -> Time {
        Time(self.0.saturating_sub(millis(duration)).max(0))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}T{}Z", self.in_utc().date(), clock(self.in_utc()))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        Time::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("not a time"))
    }
}

const UNITS: [(char, u64); 4] = [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];

/// Reads `30s`, `10m`, `2h` or `1d`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let (count, seconds) =
        UNITS.iter().find_map(|&(unit, s)| Some((text.strip_suffix(unit)?, s)))?;
    Some(Duration::from_secs(u64::from(count.parse::<u32>().ok()?) * seconds))
}

/// A duration in its largest whole unit, as `parse_duration` reads it.
pub fn brief(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (unit, size) = UNITS.into_iter().find(|&(_, size)| seconds >= size).unwrap_or(('s', 1));
    format!("{}{unit}", seconds / size)
}

/// Seconds as `0.4s`, `12m05s` or `3h20m`, or a dash.
pub fn span(seconds: Option<f64>) -> String {
    let Some(exact) = seconds else { return "-".into() };
    let whole = exact.round() as u64;
    match whole {
        0..10 => format!("{exact:.1}s"),
        10..60 => format!("{whole}s"),
        60..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        3600.. => format!("{}h{:02}m", whole / 3600, whole / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_survive_being_written() {
        assert_eq!(Time(1_787_494_031_999).to_string(), "2026-08-23T14:07:11Z");
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let time = Time(random.i64(0..4_000_000_000) * 1000);
            assert_eq!(Time::parse(&time.to_string()), Some(time));
        }
    }

    #[test]
    fn a_span_is_rounded_before_its_units_are_chosen() {
        let spans = [0.44, 9.6, 59.6, 725.0, 12_000.0].map(|seconds| span(Some(seconds)));
        assert_eq!(spans, ["0.4s", "10s", "1m00s", "12m05s", "3h20m"]);
        assert_eq!(span(None), "-");
    }

    #[test]
    fn durations_need_a_count_and_a_unit() {
        assert_eq!(parse_duration("90m"), Some(Duration::from_secs(5400)));
        for bad in ["", "m", "10", "-1s", "1.5h", "1w", "修s", "99999999999999999999d"] {
            assert_eq!(parse_duration(bad), None, "{bad}");
        }
        assert_eq!(brief(Duration::from_secs(5400)), "1h");
    }
}
