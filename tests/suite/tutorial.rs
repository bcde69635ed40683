//! Replays `man/robot-army-tutorial.7`: each command after a `$` must print what stands under it.

use std::fs;

use crate::support::cli::binary;
use crate::support::*;

const PAGE: &str = include_str!("../../man/robot-army-tutorial.7");

const AGENT: &str = r#"case $RA_REF in
NEW-*)
    echo 'Should a cart expire after 7 or 30 days?'
    read -r days rest
    echo "expire_after_days = $days" >>cart.conf
    git commit -qam 'Expire abandoned carts'
    ;;
US-1) save search.conf 'by = name'; echo 'Products can be searched by name.' ;;
US-2) echo '{"verdict": "question", "question": "Should the export include cancelled orders?"}' ;;
esac"#;

struct Step {
    command: String,
    output: String,
}

/// A line that begins with `>` goes on with the command.
fn steps() -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let examples = PAGE.split(".EX\n").skip(1).map(|rest| rest.split(".EE\n").next().unwrap());
    for line in examples.filter(|example| example.starts_with("$ ")).flat_map(str::lines) {
        let line = line.replace("\\-", "-").replace("\\(aq", "'").replace("\\(ga", "`");
        let line = line.replace("\\e", "\\");
        match (line.strip_prefix("$ "), line.strip_prefix("> "), steps.last_mut()) {
            (Some(command), ..) => {
                steps.push(Step { command: command.into(), output: String::new() })
            }
            (_, Some(more), Some(step)) => step.command += &format!("\n{more}"),
            (.., Some(step)) => step.output += &format!("{line}\n"),
            (.., None) => unreachable!("an example begins with a command"),
        }
    }
    steps
}

/// Without what differs from run to run: ids, hashes, dates, ages, and the columns' widths.
fn steady(output: &str) -> Vec<String> {
    let varies = |word: &str| {
        let is_hex = word.chars().all(|letter| letter.is_ascii_hexdigit());
        let has_digit = word.contains(|letter: char| letter.is_ascii_digit());
        (is_hex && word.len() >= 6) || (has_digit && word.len() > 1)
    };
    let words = output.split(|letter: char| !letter.is_alphanumeric()).filter(|it| !it.is_empty());
    words.map(|word| if varies(word) { "*".into() } else { word.into() }).collect()
}

#[test]
fn the_tutorial_prints_what_it_says() {
    let m = Machine::offline();
    fs::remove_file(&m.config_file).unwrap();
    m.ok("init");
    m.set("agents.scripted.command = ['scripted']\nworker = { agent = 'scripted', host = 'background' }");
    m.set("daemon = { tick_seconds = 1, idle_seconds = 1 }");
    m.script(AGENT);
    m.script_for(Cue::Role("review"), crate::unattended::SHIP);
    m.install("robot-army", &format!(r#"exec '{}' "$@""#, binary("robot-army").display()));
    let shop = m.home.join("shop");
    git(&m.home, &["init", "--quiet", "--initial-branch=main", "shop"]);
    commit(&shop, &[("cart.conf", "most_items = 50\n"), ("check.sh", "test -s cart.conf\n")]);
    let home = fs::canonicalize(&m.home).unwrap().display().to_string();

    let mut run = None;
    let steps = steps();
    assert!(steps.len() > 10);
    for Step { command, output } in steps {
        let printed =
            || m.run_in(&shop, &format!("exec 2>&1\n{command}")).replace(&home, "/home/you");
        match command.as_str() {
            "robot-army run >/dev/null &" => run = Some(m.cli("run").spawn()),
            "kill %1" => {
                let job = run.take().unwrap();
                job.interrupt();
                job.exits(0);
            }
            // A reader, too, looks again until it has happened.
            "robot-army status" => {
                let mut last = String::new();
                eventually(&format!("status shows:\n{output}"), || {
                    let now = printed();
                    if steady(&now) != steady(&last) {
                        println!("{now}\n");
                    }
                    last = now;
                    steady(&last) == steady(&output)
                });
            }
            _ => {
                let printed = printed();
                assert!(steady(&printed) == steady(&output), "{command} printed:\n{printed}");
            }
        }
    }
}
