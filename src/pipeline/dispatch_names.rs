//! Names that tell apart the dispatches of several processes or GPUs.

use std::collections::{BTreeMap, BTreeSet};

use super::selection::Selection;

/// The agents of each process among some dispatches.
pub(crate) struct DispatchNames(BTreeMap<String, BTreeSet<u64>>);

/// As much of a dispatch's process and agent as tells it from the others.
#[derive(Clone, Debug, Default)]
pub struct Qualifier {
    process: Option<String>,
    agent: Option<u64>,
}

impl DispatchNames {
    pub fn of<'a>(dispatches: impl Iterator<Item = (&'a str, u64)>) -> Self {
        let mut agents: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (process, agent) in dispatches {
            agents.entry(process.to_owned()).or_default().insert(agent);
        }
        Self(agents)
    }

    pub fn qualify(&self, process: &str, agent: u64) -> Qualifier {
        Qualifier {
            process: (self.0.len() > 1).then(|| process.to_owned()),
            agent: self.0.get(process).is_some_and(|agents| agents.len() > 1).then_some(agent),
        }
    }
}

impl Qualifier {
    /// What to call the dispatch with this id, or with an unknown id.
    pub fn name(&self, id: Option<u64>) -> String {
        let id = id.map_or("?".into(), |id| id.to_string());
        let process = self.process.iter().filter(|name| !name.is_empty());
        let parts = process.map(|name| format!("process {name}"));
        let parts = Vec::from_iter(parts.chain(self.agent.map(|agent| format!("agent {agent}"))));
        if parts.is_empty() { id } else { format!("{id} ({})", parts.join(", ")) }
    }

    /// Narrows the selection that found them all down to the dispatch with this id.
    pub fn narrow(&self, selection: Selection, id: u64) -> Selection {
        Selection {
            process: self.process.clone().or(selection.process),
            agent: self.agent.or(selection.agent),
            dispatches: vec![id],
            ..selection
        }
    }
}
