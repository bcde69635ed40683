//! Whether more may be spent. Only what is known to have been spent counts.

use std::collections::HashMap;

use crate::config::Config;
use crate::model::id::ItemId;

/// Dollars. A sum that no budget limits need not be here.
#[derive(Default)]
pub struct Spending {
    pub today: f64,
    pub today_by_repo: HashMap<String, f64>,
    pub by_item: HashMap<ItemId, f64>,
}

/// The budgets that limit work in one repository, in dollars.
#[derive(Clone, Copy, Default)]
pub struct Budgets {
    /// For all repositories together.
    pub daily: Option<f64>,
    /// For this one alone.
    pub repo_daily: Option<f64>,
    pub each_item: Option<f64>,
}

impl Budgets {
    pub fn of(config: &Config, repo_key: &str) -> Budgets {
        let own = &config.of(repo_key).build;
        let daily = config.usual.build.daily_budget_usd.as_deref().copied();
        let own_daily = own.daily_budget_usd.as_deref().copied();
        Budgets {
            daily,
            // A repository that sets none of its own inherits the general one.
            repo_daily: if own_daily == daily { None } else { own_daily },
            each_item: own.item_budget_usd.as_deref().copied(),
        }
    }

    /// Why no more may be spent in that repository, or on that item of it.
    pub fn overspend(
        self,
        spending: &Spending,
        repo_key: &str,
        item: Option<ItemId>,
    ) -> Option<String> {
        let in_repo = spending.today_by_repo.get(repo_key).copied().unwrap_or(0.0);
        for (budget, spent) in [(self.daily, spending.today), (self.repo_daily, in_repo)] {
            if let Some(budget) = budget
                && spent >= budget
            {
                return Some(format!(
                    "${spent:.2} has been spent today, of ${budget:.2} (daily_budget_usd)"
                ));
            }
        }
        let budget = self.each_item?;
        let spent = item.and_then(|id| spending.by_item.get(&id)).copied().unwrap_or(0.0);
        (spent >= budget)
            .then(|| format!("${spent:.2} has been spent on it, of ${budget:.2} (item_budget_usd)"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_budget_counts_only_what_it_covers() {
        let spending = Spending {
            today: 5.0,
            today_by_repo: HashMap::from([("a/b".into(), 2.0)]),
            by_item: HashMap::from([(ItemId(1), 1.0)]),
        };
        let holds = |budgets: Budgets, repo_key, id| {
            budgets.overspend(&spending, repo_key, Some(ItemId(id))).is_some()
        };
        let none = Budgets::default();
        assert!(!holds(none, "a/b", 1));
        assert!(holds(Budgets { daily: Some(5.0), ..none }, "a/c", 2));
        assert!(!holds(Budgets { daily: Some(5.01), ..none }, "a/b", 1));
        assert!(holds(Budgets { repo_daily: Some(2.0), ..none }, "a/b", 2));
        assert!(!holds(Budgets { repo_daily: Some(2.0), ..none }, "a/c", 2));
        assert!(holds(Budgets { each_item: Some(1.0), ..none }, "a/b", 1));
        assert!(!holds(Budgets { each_item: Some(1.0), ..none }, "a/b", 2));
    }
}
