//! Permutations of states that preserve the steps of a model.

use std::sync::Arc;

use stabcheck_model::{ActionId, ActionSet, State, VarId};

/// Where a [`StatePermutation`] moves the code of one variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariableImage {
    /// The variable that receives the code. Its domain has the same size.
    pub target: VarId,
    /// The image of each code, or `None` for the identity.
    pub codes: Option<Arc<[u32]>>,
}

impl VariableImage {
    /// Creates the image with the permutation `codes`.
    pub fn new(target: VarId, codes: Arc<[u32]>) -> Self {
        let is_identity = codes.iter().copied().eq(0..codes.len() as u32);
        Self { target, codes: (!is_identity).then_some(codes) }
    }

    pub fn map_code(&self, code: u32) -> u32 {
        self.codes.as_ref().map_or(code, |codes| codes[code as usize])
    }
}

/// A permutation of the variables, with a permutation of the codes of each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatePermutation(pub Vec<VariableImage>);

impl StatePermutation {
    pub fn create_identity(variable_count: usize) -> Self {
        let create_image = |index| VariableImage { target: VarId::new(index), codes: None };
        Self((0..variable_count).map(create_image).collect())
    }

    /// Whether the permutation leaves `variable` and its codes unchanged.
    pub fn fixes_variable(&self, variable: VarId) -> bool {
        self[variable].target == variable && self[variable].codes.is_none()
    }

    pub fn map_state(&self, state: &State) -> State {
        let mut mapped = state.clone();
        for (image, &code) in self.0.iter().zip(&state.0) {
            mapped[image.target] = image.map_code(code);
        }
        mapped
    }

    /// Returns the permutation that applies `self` and then `next`.
    pub fn compose_with(&self, next: &Self) -> Self {
        let compose_image = |first: &VariableImage| {
            let second = &next[first.target];
            let Some(codes) = &first.codes else { return second.clone() };
            VariableImage::new(second.target, codes.iter().map(|&c| second.map_code(c)).collect())
        };
        Self(self.0.iter().map(compose_image).collect())
    }

    pub fn compute_inverse(&self) -> Self {
        let mut inverse = self.clone();
        for (index, VariableImage { target, codes }) in self.0.iter().enumerate() {
            let codes = codes.as_deref().map(|codes| invert_permutation(codes).into());
            inverse.0[target.index()] = VariableImage { target: VarId::new(index), codes };
        }
        inverse
    }
}

impl std::ops::Index<VarId> for StatePermutation {
    type Output = VariableImage;

    fn index(&self, variable: VarId) -> &VariableImage {
        &self.0[variable.index()]
    }
}

/// A state permutation `g` with an action permutation `h`: action `a` leads from `s` to `t` if and
/// only if `h(a)` leads from `g(s)` to `g(t)`.
#[derive(Clone, Debug)]
pub struct Automorphism {
    pub states: StatePermutation,
    /// The index of the image of each action.
    pub actions: Vec<u32>,
}

impl Automorphism {
    pub fn create_identity(variable_count: usize, action_count: usize) -> Self {
        let actions = (0..action_count as u32).collect();
        Self { states: StatePermutation::create_identity(variable_count), actions }
    }

    /// Returns the automorphism that applies `self` and then `next`.
    pub fn compose_with(&self, next: &Self) -> Self {
        let actions = compose_permutations(&self.actions, &next.actions);
        Self { states: self.states.compose_with(&next.states), actions }
    }

    pub fn map_actions(&self, actions: &ActionSet) -> ActionSet {
        actions.iter().map(|action| ActionId(self.actions[action.index()])).collect()
    }
}

/// Returns the permutation that applies `first` and then `second`.
pub fn compose_permutations(first: &[u32], second: &[u32]) -> Vec<u32> {
    first.iter().map(|&index| second[index as usize]).collect()
}

pub fn invert_permutation(permutation: &[u32]) -> Vec<u32> {
    let mut inverse = vec![0; permutation.len()];
    (0..).zip(permutation).for_each(|(index, &image)| inverse[image as usize] = index);
    inverse
}
