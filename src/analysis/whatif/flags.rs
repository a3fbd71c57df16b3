//! The edits as the command line spells them.

use std::path::PathBuf;
use std::str::FromStr;

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use sqtt_simulate::parse_number;

use super::{Addresses, Edit, Options};

const EDITS: &str = "Edits (ADDRESSES is 0x10, 0x10-0x40 or a list of both with commas)";
const NEW_CODE: &str = "Other code";

#[derive(Debug, Args)]
struct Flags {
    /// Leave instructions out
    #[arg(long, value_name = "ADDRESSES", help_heading = EDITS)]
    remove: Vec<Addresses>,

    /// Change the counts of a wait, as in 0x2230='vmcnt(6)'
    #[arg(long, value_name = "ADDRESS=COUNTS", value_parser = wait, help_heading = EDITS)]
    wait: Vec<Edit>,

    /// Put another instruction in an instruction's place
    #[arg(long, value_name = "ADDRESS=TEXT", value_parser = replace, help_heading = EDITS)]
    replace: Vec<Edit>,

    /// Move instructions within their loop, to follow the instruction of --after
    #[arg(long = "move", value_name = "ADDRESSES", requires = "after", help_heading = EDITS)]
    moved: Vec<Addresses>,

    /// Where the instructions of --move go
    #[arg(long, value_name = "ADDRESS", value_parser = address, requires = "moved", help_heading = EDITS)]
    after: Vec<u64>,

    /// Issue loads N iterations sooner
    #[arg(long, value_name = "ADDRESSES=N", value_parser = earlier, help_heading = EDITS)]
    earlier: Vec<Edit>,

    /// Multiply the cycles that instructions take, as in 0x10-0x40=0.25
    #[arg(long, value_name = "ADDRESSES=FACTOR", value_parser = cost, help_heading = EDITS)]
    cost: Vec<Edit>,

    /// Multiply a time (latency, lds-latency, scalar-latency) or a speed (bandwidth, matrix, valu,
    /// scalar, lds, vmem), as in latency=0.5 or valu=2
    #[arg(long, value_name = "NAME=FACTOR", value_parser = scale, help_heading = EDITS)]
    scale: Vec<Edit>,

    /// Let every second wave of a SIMD run half an iteration behind: ping-pong
    #[arg(long, help_heading = EDITS)]
    stagger: bool,

    /// Let a CU, or a WGP, hold this many workgroups at once
    #[arg(long, value_name = "N", help_heading = EDITS)]
    workgroups_per_cu: Option<u32>,

    /// Launch this many workgroups on the traced shader engines
    #[arg(long, value_name = "N", help_heading = EDITS)]
    grid: Option<u32>,

    /// Spread the same work evenly over the CUs
    #[arg(long, help_heading = EDITS)]
    no_tail: bool,

    /// Run the same launch with a code object, a code.json or assembly text. Addresses are then
    /// those of that code
    #[arg(long, value_name = "NEW", help_heading = NEW_CODE)]
    with: Option<PathBuf>,

    /// Which waves of a workgroup take a branch: all, none, or such as 0-3
    #[arg(long, value_name = "ADDRESS=WAVES", value_parser = taken, help_heading = NEW_CODE)]
    taken: Vec<Edit>,

    /// How often the loop around an instruction runs
    #[arg(long, value_name = "ADDRESS=N", value_parser = iterations, help_heading = NEW_CODE)]
    iterations: Vec<Edit>,
}

type Parsed<T> = Result<T, String>;

fn address(text: &str) -> Parsed<u64> {
    parse_number(text).ok_or_else(|| format!("`{text}` is not an address such as 0x2230"))
}

fn parsed<T: FromStr<Err: ToString>>(text: &str) -> Parsed<T> {
    text.trim().parse().map_err(|error: T::Err| error.to_string())
}

fn sides(text: &str) -> Parsed<(&str, &str)> {
    text.split_once('=').ok_or_else(|| "it needs `=` and a value".into())
}

fn wait(text: &str) -> Parsed<Edit> {
    let (at, counts) = sides(text)?;
    Ok(Edit::Wait { address: address(at)?, counts: counts.into() })
}

fn replace(text: &str) -> Parsed<Edit> {
    let (at, text) = sides(text)?;
    Ok(Edit::Replace { address: address(at)?, text: text.into() })
}

fn earlier(text: &str) -> Parsed<Edit> {
    let (addresses, iterations) = sides(text)?;
    Ok(Edit::Earlier { addresses: parsed(addresses)?, iterations: parsed(iterations)? })
}

fn cost(text: &str) -> Parsed<Edit> {
    let (addresses, factor) = sides(text)?;
    Ok(Edit::Cost { addresses: parsed(addresses)?, factor: parsed(factor)? })
}

fn scale(text: &str) -> Parsed<Edit> {
    let (resource, factor) = sides(text)?;
    Ok(Edit::Scale { resource: parsed(resource)?, factor: parsed(factor)? })
}

fn taken(text: &str) -> Parsed<Edit> {
    let (at, waves) = sides(text)?;
    Ok(Edit::Taken { address: address(at)?, waves: parsed(waves)? })
}

fn iterations(text: &str) -> Parsed<Edit> {
    let (at, count) = sides(text)?;
    Ok(Edit::Iterations { address: address(at)?, count: parsed(count)? })
}

impl FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = Flags::from_arg_matches(matches)?;
        if flags.moved.len() != flags.after.len() {
            return Err(clap::Error::raw(
                ErrorKind::WrongNumberOfValues,
                "each --move needs one --after",
            ));
        }
        let moves = flags.moved.into_iter().zip(flags.after);
        let edits = (flags.taken.into_iter().chain(flags.iterations))
            .chain(flags.remove.into_iter().map(Edit::Remove))
            .chain(flags.replace.into_iter().chain(flags.wait))
            .chain(moves.map(|(addresses, after)| Edit::Move { addresses, after }))
            .chain(flags.earlier.into_iter().chain(flags.cost).chain(flags.scale))
            .chain(flags.stagger.then_some(Edit::Stagger))
            .chain(flags.workgroups_per_cu.map(Edit::WorkgroupsPerCu))
            .chain(flags.grid.map(Edit::Grid))
            .chain(flags.no_tail.then_some(Edit::NoTail));
        Ok(Self { with: flags.with, ..Self::new(edits) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

impl Args for Options {
    fn augment_args(command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flags::augment_args_for_update(command)
    }
}
