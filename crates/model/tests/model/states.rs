//! Packing states into words.

use itertools::Itertools;
use stabcheck_model::{State, StateEncoder};

use crate::build_model;

#[test]
fn state_packing_round_trips() {
    let mut rng = fastrand::Rng::with_seed(0);
    for count in 0..80 {
        let sizes =
            (0..count).map(|_| rng.choice([1, 2, 3, 4, 5, 1000, 1 << 31]).unwrap()).collect_vec();
        let model = build_model("path:1", &sizes, Vec::new());
        let mut order = model.variable_ids().collect_vec();
        rng.shuffle(&mut order);
        let encoder = StateEncoder::new(&model, order);
        let random_state: State = sizes.iter().map(|&size| rng.u32(..size)).collect();
        let mut words = encoder.pack_state(&sizes.iter().map(|size| size - 1).collect());
        model
            .variable_ids()
            .for_each(|id| encoder.get_field(id).write_code(&mut words, random_state[id]));
        assert_eq!(words, encoder.pack_state(&random_state));
        assert_eq!(encoder.unpack_state(&words), random_state);
    }
}
