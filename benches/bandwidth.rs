//! Measures memory bandwidth, which bounds the explicit engines, and the overhead of the library.

use std::hint::black_box;
use std::time::Instant;

use rayon::prelude::*;
use stabcheck::Spec;
use stabcheck_engine::{Budget, Buffer};

const WORD_COUNT: usize = 1 << 26;
const CHUNK_SIZE: usize = 1 << 16;

/// The minimum time of five runs, in seconds.
fn time_best_run<T>(mut function: impl FnMut() -> T) -> f64 {
    let time_once = |_| {
        let started = Instant::now();
        black_box(function());
        started.elapsed().as_secs_f64()
    };
    (0..5).map(time_once).fold(f64::INFINITY, f64::min)
}

fn main() {
    let mut words = Buffer::<u64>::zeroed(WORD_COUNT, &Budget::default()).expect("half a gigabyte");
    words.par_iter_mut().for_each(|word| *word = 1);
    let sequential_seconds = time_best_run(|| {
        words.par_chunks(CHUNK_SIZE).map(|chunk| chunk.iter().sum::<u64>()).sum::<u64>()
    });
    println!("sequential reads: {:.1} GB/s", 8e-9 * WORD_COUNT as f64 / sequential_seconds);

    let hash_index = |index: u64| {
        index.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29) as usize % WORD_COUNT
    };
    let probe = |chunk: usize| {
        (chunk * CHUNK_SIZE..(chunk + 1) * CHUNK_SIZE)
            .map(|index| words[hash_index(index as u64)])
            .sum::<u64>()
    };
    let random_seconds =
        time_best_run(|| (0..WORD_COUNT / CHUNK_SIZE).into_par_iter().map(probe).sum::<u64>());
    println!("random reads: {:.0} million/s", 1e-6 * WORD_COUNT as f64 / random_seconds);

    for graph in ["ring:3", "ring:8"] {
        let check = || Spec::load("specs/kstate.gc").and_then(|spec| spec.check(graph));
        let time = time_best_run(|| check().expect("the spec is valid"));
        println!("Spec::check of specs/kstate.gc on {graph}: {:.2} ms", 1e3 * time);
    }
}
