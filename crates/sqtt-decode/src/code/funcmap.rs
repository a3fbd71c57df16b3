//! The `.sqtt_funcmap` section, which names the markers that `s_ttracedata` sends.

/// A row that names something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FuncmapRow<'a> {
    /// `F` function, `K` kernel, `U` user scope or `P` point.
    pub kind: char,
    /// The marker's id, or 0 for a kernel.
    pub id: u32,
    /// The marker's name, never empty.
    pub name: &'a str,
    /// The marker's source position, or empty.
    pub location: &'a str,
}

/// The rows of `section` that name something, in order.
pub fn funcmap_rows(section: &str) -> impl Iterator<Item = FuncmapRow<'_>> {
    section.split(['\n', '\0']).filter_map(|line| {
        let (kind, rest) = line.trim_end_matches([' ', '\t', '\r']).split_once(':')?;
        let (id, rest) = match kind {
            "K" => (0, rest),
            "F" | "U" | "P" => {
                rest.split_once(':').and_then(|(id, r)| Some((id.parse().ok()?, r)))?
            }
            _ => return None,
        };
        let (name, location) = rest.split_once('@').unwrap_or((rest, ""));
        (!name.is_empty()).then_some(FuncmapRow { kind: kind.chars().next()?, id, name, location })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rows_that_name_something_are_returned() {
        let section =
            "W:64\nK:gemm@k.hip:3\r\nF:2:ns::load@a.h:1 -> k.hip:9\0U:x:bad\nP:4:\nU:7:loop \n";
        let rows: Vec<_> =
            funcmap_rows(section).map(|r| (r.kind, r.id, r.name, r.location)).collect();
        let expected = [
            ('K', 0, "gemm", "k.hip:3"),
            ('F', 2, "ns::load", "a.h:1 -> k.hip:9"),
            ('U', 7, "loop", ""),
        ];
        assert_eq!(rows, expected);
    }
}
