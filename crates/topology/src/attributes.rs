//! The attributes of processes or links, stored by column.

use std::collections::BTreeMap;
use std::sync::Arc;

/// The values of one attribute, by owner. Equal values share one allocation.
pub(crate) type Column<Owner> = Vec<(Owner, Arc<str>)>;

/// Text values by attribute name and owner, which is a process or an ordered pair of processes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AttributeTable<Owner> {
    /// Each column is nonempty and sorted by owner, with at most one value for an owner.
    pub(crate) columns: BTreeMap<String, Column<Owner>>,
}

impl<Owner> Default for AttributeTable<Owner> {
    fn default() -> Self {
        Self { columns: BTreeMap::new() }
    }
}

impl<Owner: Copy + Ord> AttributeTable<Owner> {
    /// Whether no owner has an attribute.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The value of the attribute `name` of `owner`.
    pub fn get(&self, owner: Owner, name: &str) -> Option<&str> {
        let column = self.columns.get(name)?;
        let index = column.binary_search_by_key(&owner, |entry| entry.0).ok()?;
        Some(&column[index].1)
    }

    /// Sets the attribute `name` of `owner`. Insertion is fastest in ascending order of `owner`.
    pub fn insert(&mut self, owner: Owner, name: &str, value: &str) {
        let column = self.columns.entry(name.to_owned()).or_default();
        match column.binary_search_by_key(&owner, |entry| entry.0) {
            Ok(index) => column[index].1 = value.into(),
            Err(index) => column.insert(index, (owner, value.into())),
        }
    }

    /// Every `(owner, name, value)`, ordered by name and then by owner.
    pub fn iter(&self) -> impl Iterator<Item = (Owner, &str, &str)> {
        self.columns.iter().flat_map(|(name, column)| {
            column.iter().map(move |(owner, value)| (*owner, name.as_str(), &**value))
        })
    }
}
