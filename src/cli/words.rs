//! Command lines from options by name.

use std::any::TypeId;
use std::ffi::OsString;

use clap::{Args, CommandFactory, Parser};

use super::Cli;
use crate::error::{Error, Result};

/// An option's long name, with `_` for `-`, and a value for each time that it is given. The value of
/// a switch is `true` or `false`.
pub type Named = (String, Vec<OsString>);

/// The program's commands and their options.
pub fn grammar() -> clap::Command {
    Cli::command()
}

/// Whether `option` belongs to this group of arguments.
pub(super) fn is_among<Group: Args>(option: &Named) -> bool {
    find(&Group::augment_args(clap::Command::new("")), &option.0).is_some()
}

fn find<'c>(command: &'c clap::Command, name: &str) -> Option<&'c clap::Arg> {
    let long = name.replace('_', "-");
    command.get_arguments().find(|arg| arg.get_long() == Some(&long))
}

/// The words after the program's name, and what the program makes of them.
pub(super) fn parse(
    command: &str,
    operands: &[OsString],
    options: &[Named],
) -> Result<(Vec<OsString>, Cli)> {
    let (grammar, mut words) = (grammar(), vec![OsString::from(command)]);
    // A command that this system lacks has no options, and says so itself.
    let own = grammar.find_subcommand(command);
    if let Some(own) = own.filter(|own| own.get_arguments().any(|arg| !arg.is_positional())) {
        for (name, values) in options {
            let unknown = || Error::InvalidOption(format!("there is no option `{name}` here"));
            let arg = find(own, name).or_else(|| find(&grammar, name)).ok_or_else(unknown)?;
            words.extend(values.iter().filter_map(|value| word(arg, value)));
        }
    }
    words.push("--".into());
    words.extend_from_slice(operands);
    let cli = Cli::try_parse_from([OsString::from("sqtt")].iter().chain(&words));
    cli.map(|cli| (words, cli)).map_err(|error| Error::InvalidOption(reason(&error)))
}

fn word(arg: &clap::Arg, value: &OsString) -> Option<OsString> {
    let mut word = OsString::from(format!("--{}", arg.get_long()?));
    let may_stand_alone = arg.get_num_args().is_some_and(|values| values.min_values() == 0);
    let takes_false = arg.get_value_parser().type_id() == TypeId::of::<bool>();
    let is_switch = !arg.get_action().takes_values() || may_stand_alone && !takes_false;
    let is_switched = |to| is_switch && value.eq_ignore_ascii_case(to);
    if !is_switched("true") {
        word.extend(["=".as_ref(), value.as_os_str()]);
    }
    (!is_switched("false")).then_some(word)
}

/// The parser's message on one line, without the usage that follows it.
fn reason(error: &clap::Error) -> String {
    let text = error.to_string();
    let is_reason = |line: &&str| !line.starts_with("Usage:") && !line.starts_with("For more");
    let lines = text.trim_start_matches("error: ").lines().take_while(is_reason).map(str::trim);
    Vec::from_iter(lines.filter(|line| !line.is_empty())).join(" ")
}
