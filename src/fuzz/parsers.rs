//! What must be true of each parser, whatever it is given.

use serde_json::{Value, json};

use super::fuzz;
use crate::audit::filter::{Filter, Sieve, Sifted};
use crate::model::backlog::{Backlog, Status, is_id, number, section, tags_in};
use crate::model::build::verdict::{MOST_STORIES, Verdict, smaller_stories};
use crate::model::card::{Resolution, link_comment, read_link_comment};
use crate::model::dependencies::named_in;
use crate::model::id::ItemId;
use crate::model::repo::{Origin, Repo, Sites, is_key};
use crate::model::text;
use crate::model::time::{Time, brief, parse_duration};
use crate::ports::agent;
use crate::ports::agent::headless::CallResult;

fn as_text(input: &[u8]) -> String {
    String::from_utf8_lossy(input).into()
}

#[test]
fn backlogs() {
    let examples = [
        "# Plan\n## Epic: Shop\n| ID | Description | Status |\n|---|:-:|---|\n| [US-1](a/b.md) | \
         Cats \\| kittens `depends-on:US-2, FIX-3` | 📋 Todo |\n| US-2 | Dogs scope:src/**,x \
         est_min:20 | **in progress** (soon) |\n| FIX-3 | x | ✅ |\n",
        "Status | Story | Title\r\n-|-|-\r\nTODO | `A-1` | One\r\n🗑️ Cut | A-2 | Two\r\non hold | \
         A-3\r\n",
        "- [ ] US-1: One\n* [X] **US-2**: Two (depends-on: US-1)\n```\n- [ ] US-3: x\n```\n<!-- \
         a\n-->\n",
        "|Ticket|Task|Deps|State|\n|-|-|-|-|\n|#A-1|~~a~~ b|B-2 (c)|~~Hold~~ open|\n| |d<br>e||[ ]|\n",
        "<details>\n1. [ ] **A-1** a\u{a0}b\n   - [ ] c\n   - [ ] [A-2](d.md#e)\n- f\n> - [] g\n",
        "Some words\n`scope:src/**, docs/*`\nest_min:45\n",
    ];
    fuzz("backlogs", &examples, |input| {
        let file = as_text(input);
        let rows = |file: &str| -> Vec<(String, String, Option<Status>)> {
            let rows = Backlog::parse(file).rows.into_iter();
            rows.map(|row| (row.id, row.title, row.status)).collect()
        };
        let backlog = Backlog::parse(&file);
        for row in &backlog.rows {
            assert!(is_id(&row.id) && !row.title.is_empty());
            assert_eq!(backlog.row(&row.id.to_lowercase()), Some(row), "ids are unique");
            assert!(!file[row.status_span.clone()].contains('\n'));
        }
        let unix = file.replace('\r', "");
        assert_eq!(rows(&unix.replace('\n', "\r\n")), rows(&unix), "line ends do not matter");
        assert!(tags_in(&file).scope.iter().all(|glob| !glob.is_empty()));

        // Marking every other row changes the status of those rows, and nothing else.
        let mut expected = rows(&file);
        let chosen = expected.iter_mut().zip(&backlog.rows).step_by(2);
        for ((.., status), _) in chosen.filter(|(_, row)| !row.status_span.is_empty()) {
            *status = Some(Status::Done);
        }
        let ids: Vec<&str> = backlog.rows.iter().step_by(2).map(|row| row.id.as_str()).collect();
        let marked = Backlog::with_done(&file, &ids.repeat(2)).unwrap_or(file.clone());
        assert_eq!(rows(&marked), expected);
        assert_eq!(Backlog::with_done(&marked, &ids), None);

        // Numbering only inserts, and leaves nothing to number.
        let numbered = number(&file, false, &[]).file;
        let mut kept = numbered.chars();
        assert!(file.chars().all(|c| kept.any(|same| same == c)));
        assert_eq!(number(&numbered, false, &[]).lines, [0; 0]);
        assert!(section(&file, "plan").is_none_or(|part| file.contains(part)));
    });
}

#[test]
fn verdicts() {
    let examples = [
        "Looks fine {.\n```json\n{\"verdict\": \"ship\", \"findings\": []}\n```\n",
        r#"{"verdict":"ship","findings":[{"severity":"low","file":"a.rs","claim":"a } b","evidence":7}]}"#,
        r#"No. {"verdict":"block","findings":[{"severity":"High"},{"severity":"critical"}]}"#,
        r#"{"verdict":"too_big","stories":["One",{"title":"Two","description":"More"}]}"#,
    ];
    fuzz("verdicts", &examples, |input| {
        let answer = as_text(input);
        let passes = |answer: &str| Verdict::of_review(answer).is_some_and(|read| !read.blocks());
        if let Some(verdict) = Verdict::of_review(&answer) {
            assert_eq!(Verdict::of_review(&json!(verdict).to_string()), Some(verdict));
        }
        assert!(!passes(&answer) || answer.to_lowercase().contains("ship"));
        assert!(!passes(&format!("{answer} On second thoughts")), "only the end counts");
        assert!(passes(&format!("{answer}\n{}", json!({ "verdict": "ship" }))));
        let quoting = json!({ "verdict": "ship", "note": text::head(&answer, 1000) });
        assert!(passes(&quoting.to_string()));

        // A serious finding blocks whatever it quotes, and wherever the answer is cut off.
        let finding = json!({ "severity": "high", "evidence": answer });
        let serious = json!({ "verdict": "ship", "findings": [finding] }).to_string();
        assert!(!passes(&serious));
        assert!(serious.match_indices('}').take(8).all(|(at, _)| !passes(&serious[..=at])));

        if let Some(stories) = smaller_stories(&answer) {
            assert!((1..=MOST_STORIES).contains(&stories.len()));
            assert!(stories.iter().all(|story| story.title.lines().count() == 1));
        }
    });
}

#[test]
fn agent_streams() {
    let examples = [
        r#"{"type":"system","model":"m"}
{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Edit","input":{"file_path":"a"}}]}}
{"type":"result","is_error":false,"result":"ok","total_cost_usd":0.25,"permission_denials":[],"usage":{"input_tokens":9,"cache_creation_input_tokens":1,"cache_read_input_tokens":2,"output_tokens":3}}"#,
        r#"{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1800000000}}
{"type":"assistant","error":"rate_limit"}
{"type":"result","is_error":true,"result":"API Error: 529\n\u001b[31moverloaded"}"#,
        r#"{"type":"item.started","item":{"type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a"}]}}
{"type":"item.completed","item":{"type":"agent_message","text":"ok"}}
{"type":"turn.completed","usage":{"input_tokens":9,"cached_input_tokens":4,"output_tokens":3}}
{"type":"turn.failed","error":{"message":"401 Unauthorized"}}"#,
        r#"{"type":"init","model":"m"}
{"type":"message","role":"assistant","content":"ok"}
{"type":"tool_use","tool_name":"write_file","parameters":{"file_path":"a"}}
{"type":"result","status":"error","error":{"message":"quota"},"stats":{"input":5,"cached":4,"output_tokens":3}}"#,
    ];
    fuzz("agent streams", &examples, |input| {
        let stream = as_text(input);
        let events: Vec<Value> = stream.lines().flat_map(serde_json::from_str).collect();
        for name in agent::NAMES {
            let agent = agent::named(name).unwrap();
            let mut result = CallResult::default();
            for event in &events {
                let had_failed = result.failure.is_some();
                agent.read_event(event, &mut result);
                assert!(result.failure.is_some() || !had_failed, "a failure is never forgotten");
            }
            let tokens = result.usage.tokens;
            let counts = [tokens.input, tokens.cache_write, tokens.cache_read, tokens.output];
            assert!(counts.iter().flatten().all(|count| (0..1 << 40).contains(count)));
            assert!(result.usage.cost_usd.is_none_or(|cost| (0.0..1e9).contains(&cost)));
            if let Some(failure) = result.failure {
                assert_eq!(text::one_line(text::head(&failure.message, 500)), failure.message);
            }
        }
    });
}

#[test]
fn durations_and_times() {
    let examples =
        ["30s", "10m", "2h", "365d", "2026-08-23T14:07:11Z", "2026-02-28T23:59:59.5-04:30"];
    fuzz("durations and times", &examples, |input| {
        let text = as_text(input);
        if let Some(duration) = parse_duration(&text) {
            let (count, unit) = text.split_at(text.len() - 1);
            let seconds = [1, 60, 3600, 86_400]["smhd".find(unit).unwrap()];
            assert_eq!(duration.as_secs(), count.parse::<u64>().unwrap() * seconds);
            let shown = parse_duration(&brief(duration)).unwrap();
            assert!(duration / 2 <= shown && shown <= duration);
            assert!(Time(1) - duration <= Time(1) && Time(1) <= Time(1) + duration);
        }
        if let Some(time) = Time::parse(&text) {
            assert!(time.local().len() >= "2026-08-29 21:31:07 -04:00".len());
            if (0..253_402_300_800_000).contains(&time.0) {
                assert_eq!(Time::parse(&time.to_string()), Some(Time(time.0 / 1000 * 1000)));
            }
        }
    });
}

#[test]
fn remote_urls() {
    let examples = [
        "https://user:p@ss@github.com/Acme/shop.git/",
        "git@github.com:acme/next.js.git",
        "ssh://git@host.example:22/acme/shop",
        "file:///srv/acme/shop",
    ];
    fuzz("remote URLs", &examples, |input| {
        let url = as_text(input);
        if let Some(origin) = Origin::parse(&url) {
            assert!(is_key(&origin.key()));
            assert!(!origin.host.contains(['@', ':', '/']));
            assert_eq!(text::clean(&origin.host), origin.host);
            assert_eq!(Origin::parse(&format!("https://{origin}.git")), Some(origin));
        }
        // A password is never stored, and git's host ends at the first of these marks.
        let with_password = format!("https://user:{url}@github.com/acme/shop");
        let stored = Origin::normalised(&with_password);
        let is_digest = stored == text::digest(&with_password);
        assert!(is_digest || (stored == "github.com/acme/shop" && !url.contains(['/', '?', '#'])));
    });
}

#[test]
fn log_lines() {
    let examples = [
        r#"{"ts":"2026-08-23T14:07:11Z","component":"daemon","kind":"event","action":"state.work_item","outcome":"ok","entity_type":"work_item","entity_id":7,"detail":{"to":"ready"}}"#,
        r#"{"ts": "2026-08-23T14:07:12.5+02:00", "component": "cli", "action": "git.fetch", "outcome": "error", "dry_run": true, "detail": {"item_id": "7", "n": 17}}"#,
    ];
    fuzz("log lines", &examples, |line| {
        let everything = Filter { include_simulated: true, ..Filter::default() };
        let sifted = Sieve::new(&everything).sift(line);
        let Sifted::Match(entry) = sifted else {
            let is_blank = as_text(line).trim_start_matches('\u{feff}').trim_ascii().is_empty();
            assert!(is_blank || matches!(sifted, Sifted::Damaged), "damage is reported");
            return;
        };
        let finds =
            |filter: &Filter, line| matches!(Sieve::new(filter).sift(line), Sifted::Match(_));
        assert_eq!(finds(&Filter::default(), line), !entry.is_simulated());
        assert!(!finds(&Filter { since: Some(Time(entry.ts.0 + 1)), ..everything.clone() }, line));
        let is_seventh = finds(&Filter { item: Some(ItemId(7)), ..everything.clone() }, line);
        assert!(!is_seventh || entry.item() == Some(ItemId(7)));

        // The search of the bytes loses no record that a writer could have written.
        let Ok(record) = serde_json::from_str::<Value>(entry.line) else { return };
        let word = |word: &str| is_id(word).then(|| word.to_owned());
        let ids = [&record["entity_id"], &record["detail"]["item_id"]];
        let own = Filter {
            since: Some(entry.ts),
            until: Some(entry.ts),
            item: entry
                .item()
                .filter(|id| ids.contains(&&json!(id)) || ids.contains(&&json!(id.to_string()))),
            action: word(&entry.action),
            outcome: word(&entry.outcome),
            component: word(&entry.component),
            ..everything
        };
        let written = record.to_string();
        assert!(matches!(Sieve::new(&own).sift(written.as_bytes()), Sifted::Match(_)));
    });
}

#[test]
fn dependencies_and_cards() {
    let examples = [
        "**Depends on:** #2, Other/Repo#4.\n```\nDepends on #5\n```\n- depends-on https://h/a/b/issues/6",
        "See acme/shop.git and ~/src/cart.\nrobot-army: acme/cart",
        "robot-army filed this card as https://github.com/acme/shop/issues/3",
    ];
    fuzz("dependencies and cards", &examples, |input| {
        let body = as_text(input);
        let sites = Sites::default();
        for dependency in named_in(&body, "a/b", &sites) {
            assert!(is_key(&dependency.repo_key));
            let url = format!("https://h/{}/issues/{}", dependency.repo_key, dependency.reference);
            let again = named_in(&format!("Depends on {url}"), "a/b", &sites);
            assert_eq!(again, [dependency]);
        }
        let [shop, cart] = ["shop", "cart"].map(|name| Repo {
            key: format!("acme/{name}"),
            path: format!("/home/me/src/{name}").into(),
            ..Repo::default()
        });
        let named =
            |text: &str| Resolution::of(text, &[&shop, &cart], "/home/me", &sites).candidates;
        let plain = body.to_lowercase().replace('\\', "");
        assert!(named(&body).iter().all(|key| plain.contains(&key["acme/".len()..])));
        assert!(named(&format!("robot-army: acme/shop\n{body}")).contains(&shop.key));
        if let Some(link) = read_link_comment(&body, &sites) {
            assert_eq!(read_link_comment(&link_comment(&link.2), &sites), Some(link));
        }
    });
}
