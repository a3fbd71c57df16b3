//! Choosing among a capture's dispatches.

use std::collections::HashSet;
use std::sync::Arc;

use regex::Regex;

use crate::code::readable;
use crate::error::{Error, Result};
use crate::input::dispatch_of;

/// Which dispatches to work on. The default is all of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Only dispatches with one of these ids, unless there are none.
    pub dispatches: Vec<u64>,
    /// Only dispatches with a kernel whose mangled or demangled name this regular expression is
    /// found in.
    pub kernel: Option<String>,
    /// Only dispatches of the process with this name.
    pub process: Option<String>,
    /// Only dispatches on the GPU with this handle.
    pub agent: Option<u64>,
    /// Only dispatches with one of these processes, agents and ids together.
    pub(crate) identities: Option<Arc<HashSet<(String, u64, u64)>>>,
}

/// A dispatch's process, agent and id.
pub(crate) type Identity<'a> = (&'a str, u64, u64);

impl Selection {
    /// Takes from `other` whatever it does not set itself.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            dispatches: if self.dispatches.is_empty() { other.dispatches } else { self.dispatches },
            kernel: self.kernel.or(other.kernel),
            process: self.process.or(other.process),
            agent: self.agent.or(other.agent),
            ..self
        }
    }

    pub(crate) fn pattern(&self) -> Result<Option<Regex>> {
        let pattern = self.kernel.as_deref().map(Regex::new).transpose();
        pattern.map_err(|error| Error::InvalidOption(error.to_string()))
    }

    pub(crate) fn admits(&self, (process, agent, id): Identity<'_>) -> bool {
        self.process.as_ref().is_none_or(|wanted| wanted == process)
            && self.agent.is_none_or(|wanted| wanted == agent)
            && (self.dispatches.is_empty() || self.dispatches.contains(&id))
            && self.identities.as_ref().is_none_or(|all| all.contains(&(process.into(), agent, id)))
    }

    /// Whether a stored loss may be of a dispatch that it asks for. Only a file's name can tell
    /// that it is not.
    pub(crate) fn may_concern(&self, file: Option<&str>) -> bool {
        let process = self.process.as_deref().unwrap_or_default();
        file.and_then(dispatch_of).is_none_or(|(agent, id)| self.admits((process, agent, id)))
    }

    /// Fails if it asks for something that is not among `all`, and says what there is.
    pub(crate) fn check<'a>(&self, all: impl Iterator<Item = Identity<'a>>) -> Result<()> {
        let mut all = Vec::from_iter(all);
        let lacks = |what: String, there: String| {
            let reason = format!("the capture has no {what}, only {there}");
            Err(Error::nothing_to_decode(reason, Vec::new()))
        };
        if let Some(process) = &self.process {
            if all.iter().all(|d| d.0 != process) {
                let names = some_of(all.iter().map(|d| format!("`{}`", d.0)));
                return lacks(format!("process `{process}`"), names);
            }
            all.retain(|d| d.0 == process);
        }
        if let Some(agent) = self.agent {
            if all.iter().all(|d| d.1 != agent) {
                return lacks(
                    format!("agent {agent}"),
                    some_of(all.iter().map(|d| d.1.to_string())),
                );
            }
            all.retain(|d| d.1 == agent);
        }
        match self.dispatches.iter().find(|&&id| all.iter().all(|d| d.2 != id)) {
            Some(id) => {
                lacks(format!("dispatch {id}"), some_of(all.iter().map(|d| d.2.to_string())))
            }
            None => Ok(()),
        }
    }
}

pub(crate) fn matches(pattern: Option<&Regex>, symbols: &[&str]) -> bool {
    pattern.is_none_or(|pattern| {
        symbols.iter().any(|symbol| pattern.is_match(symbol) || pattern.is_match(&readable(symbol)))
    })
}

/// The first few distinct names, each cut to what fits a line.
pub(crate) fn some_of(names: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 10;
    let mut distinct: Vec<String> = Vec::new();
    for name in names.into_iter().map(|name| name.chars().take(80).collect()) {
        if distinct.len() <= MOST && !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    if let Some(last) = distinct.get_mut(MOST) {
        *last = "and more".into();
    }
    distinct.join(", ")
}
