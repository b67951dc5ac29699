//! What is measured: every row, its contenders and its targets.

mod java;
mod locks;
mod orders;
mod row;
mod survey;
mod target;
mod throttles;

use self::row::SURVEY;
pub(crate) use self::row::{Contender, Row, Topology};
pub(crate) use self::target::{Against, Aim, Metric, Target};

/// Every row, in the order in which it runs and is shown.
pub(crate) fn rows() -> Vec<Row> {
    [
        locks::rows(),
        orders::rows(),
        throttles::rows(),
        java::rows(),
        survey::rows(),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn ids_are_unique_and_targets_name_their_own_contenders() {
        let mut ids = HashSet::new();
        for row in rows() {
            assert!(ids.insert(row.id.clone()), "{} is there twice", row.id);
            let names: HashSet<_> = row.contenders.iter().map(|each| &each.name).collect();
            assert_eq!(names.len(), row.contenders.len(), "{}", row.id);
            for target in &row.targets {
                assert!(names.contains(&target.subject), "{}", row.id);
                if let Against::Fastest(others) = &target.against {
                    assert!(others.iter().all(|name| names.contains(name)), "{}", row.id);
                }
            }
        }
    }
}
