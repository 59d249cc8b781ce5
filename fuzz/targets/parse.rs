//! Any bytes give a short error, or a module that prints and parses back equal.
#![no_main]

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use oxlir_fuzz::{check_round_trip, mutate, read};

const LONGEST_ERROR: usize = 16 << 10;

fuzz_target!(|text: &[u8]| match read(text) {
    Ok(module) => check_round_trip(module, text.len()),
    Err(error) => assert!(error.to_string().len() <= LONGEST_ERROR, "{error}"),
});

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    let text = str::from_utf8(&buffer[..size]).ok().filter(|_| rng.u8(..3) == 0);
    let edited = text.and_then(|text| mutate::edit(text, &mut rng));
    edited
        .and_then(|text| mutate::store(&text, buffer, max_size))
        .unwrap_or_else(|| fuzzer_mutate(buffer, size, max_size))
});
