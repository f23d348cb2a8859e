//! Interns the action sets of steps as edge labels.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use stabcheck_model::{ActionId, ActionSet, Model, TransitionFilter};

/// The label of a single action is its id. Larger sets get the following labels, in order of first
/// use.
#[derive(Clone, Debug)]
pub struct LabelTable {
    action_count: u32,
    /// Each larger set, as the label of a prefix and one more action.
    sets: IndexSet<(u32, ActionId), FxBuildHasher>,
}

impl LabelTable {
    /// The labels of the single actions of `model`.
    pub fn new(model: &Model) -> Self {
        Self::for_actions(model.actions.len())
    }

    /// Creates the labels of `action_count` single actions.
    pub fn for_actions(action_count: usize) -> Self {
        Self { action_count: ActionId::new(action_count).0, sets: IndexSet::default() }
    }

    /// Returns the number of labels.
    pub fn count_labels(&self) -> usize {
        self.action_count as usize + self.sets.len()
    }

    /// Returns the label of the actions of `label`, if any, plus `action`, which must have a higher
    /// id.
    #[inline]
    pub fn extend_label(&mut self, label: Option<u32>, action: ActionId) -> u32 {
        let Some(label) = label else { return action.0 };
        self.action_count + self.sets.insert_full((label, action)).0 as u32
    }

    /// The actions of `label`, descending.
    #[inline]
    pub fn iter_actions(&self, label: u32) -> impl Iterator<Item = ActionId> {
        let mut remaining_label = Some(label);
        std::iter::from_fn(move || {
            let label = remaining_label.take()?;
            let Some(set) = label.checked_sub(self.action_count) else {
                return Some(ActionId(label));
            };
            let (prefix_label, action) = self.sets[set as usize];
            remaining_label = Some(prefix_label);
            Some(action)
        })
    }

    /// Returns, for each label, whether it contains one of `actions`.
    pub fn find_labels_with_action(&self, actions: &ActionSet) -> Vec<bool> {
        let mut has_action: Vec<_> =
            (0..self.action_count).map(|id| actions.contains(ActionId(id))).collect();
        for &(prefix_label, action) in &self.sets {
            has_action.push(has_action[prefix_label as usize] || actions.contains(action));
        }
        has_action
    }

    /// Returns, for each label, whether `steps` admits it.
    pub fn find_admitted_labels(&self, steps: &TransitionFilter) -> Vec<bool> {
        let mut admitted: Vec<_> = self
            .find_labels_with_action(&steps.forbidden)
            .iter()
            .map(|is_forbidden| !is_forbidden)
            .collect();
        for required in &steps.required {
            admitted
                .iter_mut()
                .zip(self.find_labels_with_action(required))
                .for_each(|(is_admitted, has_action)| *is_admitted &= has_action);
        }
        admitted
    }

    /// Returns the table as words for [`Self::from_words`].
    pub fn to_words(&self) -> Vec<u64> {
        let sets =
            self.sets.iter().map(|&(prefix, action)| u64::from(prefix) << 32 | u64::from(action.0));
        std::iter::once(self.action_count.into()).chain(sets).collect()
    }

    /// Restores the table that [`Self::to_words`] has encoded as `words`.
    pub fn from_words(words: &[u64]) -> Self {
        let sets = words[1..].iter().map(|&word| ((word >> 32) as u32, ActionId(word as u32)));
        Self { action_count: words[0] as u32, sets: sets.collect() }
    }

    /// Interns the labels of `other`. Returns, for each label of `other`, the equal label of
    /// `self`.
    pub fn merge_labels(&mut self, other: &LabelTable) -> Vec<u32> {
        let mut translation: Vec<_> = (0..self.action_count).collect();
        for &(prefix_label, action) in &other.sets {
            translation.push(self.extend_label(Some(translation[prefix_label as usize]), action));
        }
        translation
    }
}
