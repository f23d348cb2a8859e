//! The wire format of one round of a distributed breadth-first search.
//!
//! A payload is the sender's [`FrontierStatus`], followed by any number of state slices. A slice is
//! its state count, its words per state, its states, and its incoming labels, two in each word.

use bytemuck::{cast_slice, cast_slice_mut};
use stabcheck_engine::EngineResult;
use stabcheck_sparse::{FrontierStatus, StateSlice};

/// The number of words in an encoded [`FrontierStatus`].
const HEADER_WORDS: usize = 4;

/// Returns the payload for each of `host_count` hosts. `outgoing` has each slice with the rank of
/// its receiver.
pub fn encode_payloads(
    local_status: FrontierStatus,
    outgoing: &[(usize, StateSlice)],
    host_count: usize,
) -> Vec<Vec<u64>> {
    let header: [u64; HEADER_WORDS] = [
        local_status.level_size as u64,
        local_status.unexpanded_count as u64,
        local_status.visited_count,
        local_status.has_found_target.into(),
    ];
    let mut payloads = vec![header.to_vec(); host_count];
    for &(rank, StateSlice { words, states, incoming_labels }) in outgoing {
        let (payload, state_count) = (&mut payloads[rank], incoming_labels.len());
        payload.extend([state_count as u64, words as u64]);
        payload.extend_from_slice(states);
        let labels_offset = payload.len();
        payload.resize(labels_offset + state_count.div_ceil(2), 0);
        cast_slice_mut(&mut payload[labels_offset..])[..state_count]
            .copy_from_slice(incoming_labels);
    }
    payloads
}

/// Calls `receive` with each slice in `payloads`, and returns the sum of their statuses.
pub fn decode_payloads(
    payloads: Vec<Vec<u64>>,
    receive: &mut dyn FnMut(StateSlice) -> EngineResult<()>,
) -> EngineResult<FrontierStatus> {
    let mut sums = [0; HEADER_WORDS];
    for payload in payloads {
        let (header, mut remaining) = payload.split_at(HEADER_WORDS);
        sums.iter_mut().zip(header).for_each(|(sum, value)| *sum += value);
        while let Some((sizes, body)) = remaining.split_first_chunk() {
            let [state_count, words] = sizes.map(|size| size as usize);
            let (states, body) = body.split_at(state_count * words);
            let labels;
            (labels, remaining) = body.split_at(state_count.div_ceil(2));
            receive(StateSlice {
                words,
                states,
                incoming_labels: &cast_slice(labels)[..state_count],
            })?;
        }
    }
    let [level_size, unexpanded_count, visited_count, successful_host_count] = sums;
    Ok(FrontierStatus {
        level_size: level_size as usize,
        unexpanded_count: unexpanded_count as usize,
        visited_count,
        has_found_target: successful_host_count > 0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_slices_of_each_receiver_and_sums_statuses() {
        let status = FrontierStatus {
            level_size: 5,
            unexpanded_count: 3,
            visited_count: 9,
            has_found_target: true,
        };
        let odd = StateSlice { words: 2, states: &[1, 2, 3, 4, 5, 6], incoming_labels: &[7, 8, 9] };
        let empty = StateSlice { words: 2, states: &[], incoming_labels: &[] };
        let payloads = encode_payloads(status, &[(1, odd), (1, empty), (0, odd)], 2);
        let mut received = Vec::new();
        let sum = decode_payloads(payloads, &mut |slice| {
            received.push((slice.words, slice.states.to_vec(), slice.incoming_labels.to_vec()));
            Ok(())
        })
        .unwrap();
        let expected =
            [odd, odd, empty].map(|slice| (2, slice.states.into(), slice.incoming_labels.into()));
        assert_eq!(received, expected);
        assert_eq!((sum.level_size, sum.unexpanded_count, sum.visited_count), (10, 6, 18));
        assert!(sum.has_found_target);
    }
}
