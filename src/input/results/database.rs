//! rocprofv3's `*_results.db`: SQLite, with a set of tables for each process.

use std::collections::HashMap;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, MAIN_DB, Row};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::database_measured::{add_counters, add_samples};
use super::{Agent, KernelSymbol, Results, Wanted, choose_process, dimensions, function_name};
use crate::lean::Order;

const PROCESS_TABLE: &str = "rocpd_info_process";

/// The only place where the names of a trace's counters are kept.
#[derive(Deserialize)]
struct Environment {
    #[serde(rename = "ROCPROF_ATT_PARAM_PERFCOUNTERS")]
    counters: String,
}

struct Database {
    connection: Connection,
    /// Stored tables only. A view or a computed column is a program, which may never end.
    tables: Vec<String>,
}

/// The tables of one process, whose names share a suffix.
pub(super) struct ProcessTables<'a> {
    database: &'a Database,
    suffix: &'a str,
}

pub(super) fn read(bytes: &[u8], wanted: &Wanted) -> Result<Results, String> {
    let damaged = |error: rusqlite::Error| format!("not a whole SQLite database: {error}");
    // SAFETY: SQLite only reads the bytes, and its connection is dropped within this function.
    // Reading in place serves archives too, and cannot leave a journal beside the capture.
    #[allow(unsafe_code)]
    let bytes: &'static [u8] = unsafe { std::slice::from_raw_parts(bytes.as_ptr(), bytes.len()) };
    let database = Database::open(bytes).map_err(damaged)?;

    let suffixes = database.tables.iter().filter_map(|name| name.strip_prefix(PROCESS_TABLE));
    let (mut pids, mut processes) = (Vec::new(), Vec::new());
    for suffix in suffixes {
        let visit = |row: &Row<'_>| {
            pids.push(Some(number(row, 0)));
            processes.push((suffix, json::<Environment>(row, 1)));
        };
        ProcessTables { database: &database, suffix }
            .rows(PROCESS_TABLE, "pid, environment", visit)
            .map_err(damaged)?;
    }
    if processes.is_empty() {
        return Err("not rocprofv3's database: it describes no process".into());
    }
    let (suffix, environment) = &processes[choose_process(&pids, wanted)?];
    let mut results =
        ProcessTables { database: &database, suffix }.results(wanted).map_err(damaged)?;
    // A name may be followed by a SIMD mask.
    let counters = environment.iter().flat_map(|e| e.counters.split([' ', ',']));
    let names = counters.filter_map(|counter| counter.split(':').next());
    results.counter_names = names.filter(|name| !name.is_empty()).map(String::from).collect();
    Ok(results)
}

pub(super) fn number(row: &Row<'_>, column: usize) -> u64 {
    row.get::<_, i64>(column).unwrap_or(0) as u64
}

pub(super) fn text(row: &Row<'_>, column: usize) -> String {
    row.get(column).unwrap_or_default()
}

fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Option<T> {
    match row.get_ref(column).ok()? {
        ValueRef::Text(text) => serde_json::from_slice(text).ok(),
        _ => None,
    }
}

impl Database {
    fn open(bytes: &'static [u8]) -> rusqlite::Result<Self> {
        let mut connection = Connection::open_in_memory()?;
        connection.deserialize_bytes(MAIN_DB, bytes)?;
        connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")?;
        let stored = "SELECT name FROM sqlite_schema AS t
            WHERE type = 'table' AND rootpage > 0 AND name GLOB 'rocpd_*'
            AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(t.name) WHERE hidden != 0)";
        let mut tables: Vec<String> = connection
            .prepare(stored)?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        tables.order_by(Ord::cmp);
        Ok(Self { connection, tables })
    }
}

impl ProcessTables<'_> {
    /// A query of one of its tables, unless that is missing.
    fn select(&self, table: &str, columns: &str) -> Option<String> {
        let table = format!("{table}{}", self.suffix);
        self.database.tables.binary_search(&table).ok()?;
        Some(format!("SELECT {columns} FROM \"{}\"", table.replace('"', "\"\"")))
    }

    pub fn has_column(&self, table: &str, column: &str) -> rusqlite::Result<bool> {
        let Some(query) = self.select(table, "*") else { return Ok(false) };
        Ok(self.database.connection.prepare(&query)?.column_index(column).is_ok())
    }

    /// Visits the rows of a table. One that is missing has none.
    pub fn rows(
        &self,
        table: &str,
        columns: &str,
        mut visit: impl FnMut(&Row<'_>),
    ) -> rusqlite::Result<()> {
        let Some(query) = self.select(table, columns) else { return Ok(()) };
        let mut statement = self.database.connection.prepare(&query)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            visit(row);
        }
        Ok(())
    }

    fn results(&self, wanted: &Wanted) -> rusqlite::Result<Results> {
        let mut results = Results::default();
        let mut agents = HashMap::new();
        self.rows("rocpd_info_agent", "id, extdata", |row| {
            if let Some(agent) = json::<Agent>(row, 1) {
                agents.insert(number(row, 0), agent.id.handle);
                results.add_agent(&agent);
            }
        })?;
        add_counters(self, &mut results)?;
        add_samples(self, &agents, &mut results)?;
        self.rows("rocpd_info_code_object", "id, load_base, load_size, load_delta", |row| {
            let [id, base, size, delta] = std::array::from_fn(|column| number(row, column));
            results.add_load(id, base, size, Some(delta).filter(|&delta| delta != 0));
        })?;

        let mut dispatches_by_kernel: HashMap<u64, Vec<u64>> = HashMap::new();
        let columns = "dispatch_id, kernel_id, grid_size_x, grid_size_y, grid_size_z, \
            workgroup_size_x, workgroup_size_y, workgroup_size_z, agent_id";
        self.rows("rocpd_kernel_dispatch", columns, |row| {
            let size = |first| dimensions(std::array::from_fn(|i| number(row, first + i) as u32));
            let id = number(row, 0);
            if wanted.dispatches.contains(&id) || results.launches.contains_key(&id) {
                dispatches_by_kernel.entry(number(row, 1)).or_default().push(id);
                let launch = results.launches.entry(id).or_default();
                (launch.grid, launch.workgroup_size) = (size(2), size(5));
                launch.agent = agents.get(&number(row, 8)).copied().or(launch.agent);
            }
        })?;
        let columns = "id, code_object_id, kernel_name, extdata";
        self.rows("rocpd_info_kernel_symbol", columns, |row| {
            for id in dispatches_by_kernel.remove(&number(row, 0)).unwrap_or_default() {
                results.launches.entry(id).or_default().kernel = function_name(&text(row, 2));
            }
            if !wanted.code_at_hand.contains(&number(row, 1)) {
                json::<KernelSymbol>(row, 3).iter().for_each(|kernel| results.add_kernel(kernel));
            }
        })?;
        Ok(results)
    }
}
