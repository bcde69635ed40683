//! Adds up what an agent says that it has used, however it counts.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::table::Counting;
use crate::model::build::cycle::{Tokens, Usage, add_known};
use crate::ports::agent::transcript::token_count;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    pub model: Option<String>,
}

impl Spent {
    /// An agent can print any line, so nothing is taken that could not be true.
    pub fn usage(self) -> Usage {
        let sane = |count: Option<i64>| token_count(&count.into());
        let Tokens { input, cache_write, cache_read, output } = self.tokens;
        let [input, cache_write, cache_read, output] =
            [input, cache_write, cache_read, output].map(sane);
        Usage {
            tokens: Tokens { input, cache_write, cache_read, output },
            cost_usd: self.cost_usd.filter(|cost| (0.0..1e9).contains(cost)),
            model: self.model,
        }
    }
}

pub struct Meter {
    counting: Counting,
    /// What earlier processes spent on the conversation.
    earlier: Tokens,
    pub spent: Spent,
}

impl Meter {
    pub fn new(counting: Counting, spent: Spent) -> Meter {
        Meter { counting, earlier: spent.tokens, spent }
    }

    /// Takes in a `session/update`.
    pub fn note_update(&mut self, update: &Value) {
        if self.counting == Counting::EachCall
            && let Some(call) = self.tokens(&update["_meta"]["usage"])
        {
            self.spent.tokens = self.spent.tokens.plus(call);
        }
        // It covers the whole conversation. An agent that does not know its prices says 0.
        let cost = &update["cost"];
        if cost["currency"] == "USD"
            && let Some(amount) = cost["amount"].as_f64()
            && amount > 0.0
        {
            self.spent.cost_usd = Some(amount);
        }
    }

    /// Takes in the result of a prompt.
    pub fn note_turn(&mut self, result: &Value) {
        let Some(told) = self.tokens(&result["usage"]) else { return };
        self.spent.tokens = match self.counting {
            Counting::Conversation => told,
            Counting::Process => self.earlier.plus(told),
            Counting::Turn | Counting::LastCall => self.spent.tokens.plus(told),
            Counting::EachCall => return,
        };
    }

    fn tokens(&self, usage: &Value) -> Option<Tokens> {
        let count = |name: &str| token_count(&usage[name]);
        let cache_read = count("cachedReadTokens");
        let cache_write = count("cachedWriteTokens");
        let mut input = count("inputTokens")?;
        if self.counting != Counting::LastCall {
            input = (input - add_known(cache_read, cache_write).unwrap_or(0)).max(0);
        }
        Some(Tokens { input: Some(input), cache_write, cache_read, output: count("outputTokens") })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_way_of_counting_adds_two_turns_to_what_came_before() {
        let usage = |calls: i64| json!({"inputTokens": 100 * calls, "cachedReadTokens": 30 * calls, "outputTokens": 5 * calls});
        // One call came before, and each turn has one more.
        for (counting, told, input) in [
            (Counting::Conversation, [2, 3], 210),
            (Counting::Process, [1, 2], 210),
            (Counting::Turn, [1, 1], 210),
            (Counting::EachCall, [9, 9], 210),
            (Counting::LastCall, [1, 1], 270),
        ] {
            let tokens = Tokens {
                input: Some(70),
                cache_write: None,
                cache_read: Some(30),
                output: Some(5),
            };
            let mut meter = Meter::new(counting, Spent { tokens, ..Spent::default() });
            for calls in told {
                meter.note_update(&json!({"_meta": {"usage": usage(1)}}));
                meter.note_turn(&json!({"usage": usage(calls)}));
            }
            let all = Tokens {
                input: Some(input),
                cache_write: None,
                cache_read: Some(90),
                output: Some(15),
            };
            assert_eq!(meter.spent.tokens, all);
        }
    }

    #[test]
    fn only_a_price_in_dollars_is_a_cost() {
        let mut meter = Meter::new(Counting::Turn, Spent::default());
        for (amount, currency, cost) in
            [(0.0, "USD", None), (2.0, "EUR", None), (0.5, "USD", Some(0.5))]
        {
            meter.note_update(&json!({"cost": {"amount": amount, "currency": currency}}));
            assert_eq!(meter.spent.cost_usd, cost);
        }
    }
}
