//! `_analyses.py` and `options.py`: the commands' options as keywords.

use std::any::TypeId;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command};

use crate::{assert_current, capitalised, docstring, identifier};

/// These only choose what the program prints.
const OF_THE_PROGRAM: [&str; 3] = ["json", "cause", "no-summary"];

struct Keyword {
    name: String,
    kind: String,
    help: String,
}

fn command(name: &str) -> Command {
    sqtt::cli::grammar().find_subcommand(name).unwrap().clone()
}

fn keywords(command: &Command, is_wanted: impl Fn(&str) -> bool) -> Vec<Keyword> {
    let keyword = |arg: &Arg| {
        let long =
            arg.get_long().filter(|long| is_wanted(long) && !OF_THE_PROGRAM.contains(long))?;
        let help = arg.get_help()?.to_string().replace(" (repeatable)", "");
        // Keywords have no order.
        let help = help.replace("Of --top and --all, the later one counts", "It overrides `top`");
        let is_shown = !arg.is_hide_set() && (long != "format" || command.get_name() == "export");
        is_shown.then(|| Keyword { name: identifier(long), kind: annotation(arg), help })
    };
    command.get_arguments().filter_map(keyword).collect()
}

fn annotation(arg: &Arg) -> String {
    let is = |types: &[TypeId]| types.iter().any(|id| arg.get_value_parser().type_id() == *id);
    let shape = arg.get_value_names().map_or("", |names| &names[0]);
    let choices =
        Vec::from_iter(arg.get_possible_values().iter().map(|v| format!("{:?}", v.get_name())));
    let one = match shape {
        _ if !arg.get_action().takes_values() || is(&[TypeId::of::<bool>()]) => {
            return "bool".into();
        }
        _ if !choices.is_empty() => format!("Literal[{}]", choices.join(", ")),
        _ if is(&[TypeId::of::<PathBuf>()]) => "StrPath".into(),
        _ if shape.contains('=') => {
            return "str | Sequence[str] | Mapping[Any, Value | StrPath]".into();
        }
        "N" => "int".into(),
        "NAME" | "NAMES" | "REGEX" => "str".into(),
        _ => "Value".into(),
    };
    let may_stand_alone = arg.get_num_args().is_some_and(|values| values.min_values() == 0);
    let or_switch = if may_stand_alone { " | bool" } else { "" };
    match arg.get_action() {
        ArgAction::Append => format!("{one} | Sequence[{one}]{or_switch}"),
        _ => one + or_switch,
    }
}

/// Whether `sqtt.open` takes the option, as every command that reads a capture does.
fn is_shared(long: &str) -> bool {
    let is_listed = command("list").get_arguments().any(|arg| arg.get_long() == Some(long));
    is_listed && long != "format"
}

#[test]
fn each_analysis_is_a_method() {
    let mut text = String::from(
        "from collections.abc import Mapping, Sequence\nfrom typing import Any, Literal, TypeVar\n\n\
         from . import answers\nfrom ._arguments import StrPath, Value\nfrom ._fields import Answer\n\n\
         A = TypeVar(\"A\", bound=Answer)\n\n\n\
         class Analyses:\n    \"\"\"A method for each command that analyses one capture.\"\"\"\n\n    \
         def _ask(self, command: str, answer: type[A], options: Mapping[str, object]) -> A:\n        \
         raise NotImplementedError\n",
    );
    let analyses =
        sqtt::analysis::schemas().into_iter().filter(|s| s.1.pointer("/$defs/Answer").is_some());
    for (name, _) in analyses {
        let (command, answer) = (command(name), format!("answers.{}Answer", capitalised(name)));
        let mut about = vec![format!("{}.", command.get_about().unwrap())];
        text += &format!("\n    def {name}(\n        self,\n        *,\n");
        for Keyword { name, kind, help } in keywords(&command, |long| !is_shared(long)) {
            let default = if kind == "bool" { " = False" } else { " | None = None" };
            text += &format!("        {name}: {kind}{default},\n");
            about.push(format!("{name}: {help}"));
        }
        text += &format!("    ) -> {answer}:\n{}", docstring(2, &about));
        text += &format!("        return self._ask({name:?}, {answer}, _given(locals()))\n");
    }
    text += "\n\ndef _given(names: Mapping[str, object]) -> Mapping[str, object]:\n    \
             return {name: value for name, value in names.items() if name != \"self\"}\n";
    assert_current(
        "_analyses.py",
        "The analyses, with their commands' options as keywords.",
        &text,
    );
}

#[test]
fn the_other_calls_have_their_commands_options() {
    if command("record").get_arguments().all(Arg::is_positional) {
        return common::skip("this system has no `sqtt record`");
    }
    let own = |long: &str| long != "output" && !is_shared(long);
    let jobs = || keywords(&sqtt::cli::grammar(), |_| true);
    let with_jobs = |own: Vec<Keyword>| Vec::from_iter(own.into_iter().chain(jobs()));
    let mut text = String::from(
        "from collections.abc import Mapping, Sequence\nfrom typing import Any, Literal, TypedDict\n\n\
         from ._arguments import StrPath, Value\n",
    );
    for (call, keywords) in [
        ("open", with_jobs(keywords(&command("list"), is_shared))),
        ("export", keywords(&command("export"), own)),
        ("report", keywords(&command("report"), own)),
        ("diff", with_jobs(keywords(&command("diff"), |long| long != "max-regression"))),
        ("disassemble", with_jobs(keywords(&command("disasm"), |_| true))),
        ("record", keywords(&command("record"), |long| long != "output")),
    ] {
        text += &format!("\n\nclass {}Options(TypedDict, total=False):\n", capitalised(call));
        text += &(docstring(1, &[format!("The keywords of `{call}`.")]) + "\n");
        for Keyword { name, kind, help } in keywords {
            let or_none = if kind == "bool" { "" } else { " | None" };
            text += &format!("    {name}: {kind}{or_none}\n{}", docstring(1, &[help]));
        }
    }
    assert_current("options.py", "The keywords of the calls that are no analyses.", &text);
}
