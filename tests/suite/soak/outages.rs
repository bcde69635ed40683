//! What stops for a while during a soak: the forge, the remote, the model, the disk and the power.

use std::fs;

use super::*;
use crate::support::http::Response;

const SHORTEST: Duration = Duration::from_millis(200);

/// An item that alone meets an unexplained exit three times has failed by its own fault, and its
/// third try comes no sooner than this.
const THREE_TRIES: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outage {
    ForgeFails,
    TokenRefused,
    ForgeSilent,
    RemoteFails,
    RemoteSilent,
    ModelUnreachable,
    UsageLimit,
    AgentExitsAtOnce,
    DiskFull,
    Reboot,
}

use Outage::*;

impl Outage {
    /// What a soak goes through in each round. A full disk can stop any write, so it comes twice.
    pub const ROUND: [Outage; 11] = [
        ForgeFails,
        TokenRefused,
        ForgeSilent,
        RemoteFails,
        RemoteSilent,
        ModelUnreachable,
        UsageLimit,
        AgentExitsAtOnce,
        DiskFull,
        DiskFull,
        Reboot,
    ];

    /// Each doubling of the length is as likely as any other.
    pub fn length(self, longest: Duration, random: &mut Rng) -> Duration {
        let longest = if self == AgentExitsAtOnce { longest.min(THREE_TRIES) } else { longest };
        SHORTEST.mul_f64(longest.div_duration_f64(SHORTEST).powf(random.f64()))
    }

    pub fn last_for(self, length: Duration, soak: &Soak, random: &mut Rng) {
        let of_github = |faults: &[(&str, Fault)]| {
            for (pattern, fault) in faults {
                soak.m.github.fail(pattern, fault.clone());
            }
            sleep(length);
            soak.m.github.heal();
        };
        let of_model = |script: &str| {
            let (draft, file) = (soak.m.path("stage/outage.new"), soak.m.path("stage/outage"));
            write(&draft, script);
            fs::rename(draft, &file).unwrap();
            sleep(length);
            fs::remove_file(file).unwrap();
        };
        match self {
            ForgeFails => of_github(&[(github::API, Fault::status(503))]),
            TokenRefused => {
                of_github(&[(github::API, Fault::Answer(Response::error(401, "Bad credentials")))])
            }
            ForgeSilent => of_github(&[(github::API, Fault::StallReply)]),
            RemoteFails => of_github(&[(github::GIT, Fault::status(502))]),
            RemoteSilent => of_github(&[(github::GIT, Fault::Stall)]),
            ModelUnreachable => of_model(&error_of_claude("API Error: Connection error.")),
            UsageLimit => of_model(&usage_limit(length)),
            AgentExitsAtOnce => of_model("echo 'Segmentation fault' >&2"),
            DiskFull => {
                // With a few pages left, it runs out in the middle of something.
                let _filler = soak.hardware.fill_disk_leaving(4096 * random.u64(..32));
                sleep(length);
            }
            Reboot => {
                let _off = soak.power.write().unwrap();
                soak.m.lose_power();
                for session in audit::open_sessions(&soak.m) {
                    soak.note_killed(&session);
                }
                soak.hardware.boot();
                sleep(length);
            }
        }
    }
}

fn error_of_claude(words: &str) -> String {
    let result =
        json!({ "type": "result", "subtype": "success", "is_error": true, "result": words });
    format!("echo '{result}'")
}

/// A reset time that has passed when it is read would mean a wait of half an hour.
fn usage_limit(length: Duration) -> String {
    let resets_at = format!("'$(($(date +%s) + {}))'", length.as_secs() + 5);
    let limit = format!(r#"{{"status": "rejected", "resetsAt": {resets_at}}}"#);
    format!(
        "echo '{{\"type\": \"rate_limit_event\", \"rate_limit_info\": {limit}}}'\n{}",
        error_of_claude("Usage limit reached")
    )
}
