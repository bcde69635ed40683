//! Reads what it can of a file that is not valid TOML.

use toml::{Table, Value};

/// The keys that stand whole on a line of their own. Where one is there twice, the first counts.
pub fn sound_lines(text: &str) -> Table {
    let mut whole = Table::new();
    let mut header = String::new();
    for line in text.lines().map(str::trim) {
        if let Some(rest) = line.strip_prefix('[') {
            // A header may lack its closing bracket.
            header = format!("[{}]", rest.split([']', '#']).next().unwrap_or_default());
        } else if let Ok(table) = format!("{header}\n{line}").parse() {
            add_missing(&mut whole, table);
        }
    }
    whole
}

fn add_missing(table: &mut Table, additions: Table) {
    for (key, addition) in additions {
        match (table.get_mut(&key), addition) {
            (Some(Value::Table(old)), Value::Table(new)) => add_missing(old, new),
            (Some(_), _) => {}
            (None, value) => {
                table.insert(key, value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_line_costs_no_other() {
        let broken = "a.x = 1\n[b\nx = 'open\ny = [\nz = 2\nz = 3\n[]\nx = 4\n[b] # again\nw = 5";
        assert_eq!(sound_lines(broken), "a.x = 1\nb = { z = 2, w = 5 }".parse().unwrap());
    }
}
