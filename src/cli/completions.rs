//! Writes shell completion scripts from the verb table.

use std::collections::BTreeSet;

use super::verb::{COMMON, Verb};

names! { Shell { Bash = "bash", Zsh = "zsh", Fish = "fish" } }

/// The first word of some verbs, with every second word and option that may follow it.
struct FirstWord {
    word: &'static str,
    following: BTreeSet<String>,
}

/// In the order of the table, where verbs that share a first word stand together.
fn first_words() -> Vec<FirstWord> {
    let mut words: Vec<FirstWord> = Vec::new();
    for verb in Verb::offered() {
        let options = verb.options.iter().chain(&COMMON);
        let mut following: BTreeSet<String> =
            options.map(|option| format!("--{}", option.name)).collect();
        let mut word = verb.name;
        if let Some((first, second)) = verb.name.split_once(' ') {
            word = first;
            following.insert(second.into());
        }
        match words.last_mut() {
            Some(last) if last.word == word => last.following.extend(following),
            _ => words.push(FirstWord { word, following }),
        }
    }
    words
}

pub fn script(shell: Shell) -> String {
    let words = first_words();
    match shell {
        Shell::Bash => bash(&words),
        Shell::Zsh => zsh(&words),
        Shell::Fish => fish(&words),
    }
}

fn bash(words: &[FirstWord]) -> String {
    let choose = choose_words(words, r#""${COMP_WORDS[@]:1:COMP_CWORD-1}""#);
    format!(
        r#"_robot_army() {{
{choose}    mapfile -t COMPREPLY < <(compgen -W "$offered" -- "${{COMP_WORDS[COMP_CWORD]}}")
}}
complete -o default -F _robot_army robot-army
"#
    )
}

fn zsh(words: &[FirstWord]) -> String {
    let choose = choose_words(words, "${words[2,CURRENT-1]}");
    format!("#compdef robot-army\n{choose}    compadd -- ${{=offered}} || _files\n")
}

fn fish(words: &[FirstWord]) -> String {
    let verbs = spaced(words.iter().map(|first| first.word));
    let mut script = format!("complete -c robot-army -f -n __fish_use_subcommand -a '{verbs}'\n");
    for FirstWord { word, following } in words {
        let following = spaced(following.iter().map(String::as_str));
        script += &format!(
            "complete -c robot-army -n '__fish_seen_subcommand_from {word}' -a '{following}'\n"
        );
    }
    script
}

/// Code for bash and zsh that sets `$offered` from the words that `typed` expands to.
fn choose_words(words: &[FirstWord], typed: &str) -> String {
    let verbs = spaced(words.iter().map(|first| first.word));
    let mut code = format!("    local word offered='{verbs}'\n");
    code += &format!("    for word in {typed}; do\n");
    code += "        case $word in\n";
    for FirstWord { word, following } in words {
        let following = spaced(following.iter().map(String::as_str));
        code += &format!("        {word}) offered='{following}'; break ;;\n");
    }
    code += "        esac\n";
    code += "    done\n";
    code
}

fn spaced<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.collect::<Vec<_>>().join(" ")
}
