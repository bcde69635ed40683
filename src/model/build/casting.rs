//! Which agent is asked first, and which next.

use super::ReviewPolicy;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub name: String,
    pub family: String,
    pub most_minutes: Option<usize>,
}

/// Each failure passes the turn on. Those for whom the story is too long come last.
pub fn builders(
    mut candidates: Vec<Candidate>,
    failures: usize,
    estimate_minutes: Option<u32>,
) -> Vec<Candidate> {
    let turn = failures.checked_rem(candidates.len()).unwrap_or(0);
    candidates.rotate_left(turn);
    candidates.sort_by_key(|agent| {
        agent
            .most_minutes
            .zip(estimate_minutes)
            .is_some_and(|(most, minutes)| minutes as usize > most)
    });
    candidates
}

pub fn reviewers(
    mut candidates: Vec<Candidate>,
    builders_family: &str,
    policy: ReviewPolicy,
) -> Vec<Candidate> {
    let is_kin = |agent: &Candidate| agent.family == builders_family;
    match policy {
        ReviewPolicy::Auto => candidates.sort_by_key(is_kin),
        ReviewPolicy::Hetero => candidates.retain(|agent| !is_kin(agent)),
        ReviewPolicy::Own => candidates.sort_by_key(|agent| !is_kin(agent)),
        ReviewPolicy::Off => candidates.clear(),
    }
    candidates
}
