//! Shell completions, from the verb table.

use super::verb::{COMMON, Verb};

names! { Shell { Bash = "bash", Zsh = "zsh", Fish = "fish" } }

/// Each first word, with all that may follow it.
fn words() -> Vec<(&'static str, Vec<String>)> {
    let mut words: Vec<(&str, Vec<String>)> = Vec::new();
    for verb in Verb::offered() {
        let (first, second) = verb
            .name
            .split_once(' ')
            .map_or((verb.name, None), |(first, second)| (first, Some(second.to_owned())));
        if words.last().is_none_or(|(last, _)| *last != first) {
            words.push((first, Vec::new()));
        }
        for (_, following) in words.iter_mut().rev().take(1) {
            following.extend(second.clone().into_iter().chain(
                verb.options.iter().chain(&COMMON).map(|option| format!("--{}", option.name)),
            ));
            following.sort();
            following.dedup();
        }
    }
    words
}

pub fn script(shell: Shell) -> String {
    let words = words();
    let verbs = words.iter().map(|(first, _)| *first).collect::<Vec<_>>().join(" ");
    let each = |line: &dyn Fn(&str, String) -> String| {
        words.iter().map(|(first, following)| line(first, following.join(" "))).collect::<String>()
    };
    let cases =
        each(&|first, following| format!("        {first}) offered='{following}'; break ;;\n"));
    let choose = |typed: &str| {
        format!(
            "    local word offered='{verbs}'\n    for word in {typed}; do\n        case $word \
             in\n{cases}        esac\n    done\n"
        )
    };
    match shell {
        Shell::Bash => format!(
            "_robot_army() {{\n{}    mapfile -t COMPREPLY < <(compgen -W \"$offered\" -- \
             \"${{COMP_WORDS[COMP_CWORD]}}\")\n}}\ncomplete -o default -F _robot_army robot-army\n",
            choose("\"${COMP_WORDS[@]:1:COMP_CWORD-1}\"")
        ),
        Shell::Zsh => format!(
            "#compdef robot-army\n{}    compadd -- ${{=offered}} || _files\n",
            choose("${words[2,CURRENT-1]}")
        ),
        Shell::Fish => {
            let following = each(&|first, following| {
                format!(
                    "complete -c robot-army -n '__fish_seen_subcommand_from {first}' -a \
                     '{following}'\n"
                )
            });
            format!("complete -c robot-army -f -n __fish_use_subcommand -a '{verbs}'\n{following}")
        }
    }
}
