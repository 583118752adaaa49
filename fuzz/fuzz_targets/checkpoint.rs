//! Runs [`baton_fuzz::checkpoint`] under libFuzzer.
#![no_main]

use std::sync::LazyLock;

use baton_fuzz::Donors;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static DONORS: LazyLock<Donors> = LazyLock::new(|| Donors::of("checkpoint"));

fuzz_target!(|input: &[u8]| baton_fuzz::checkpoint(input));

fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    DONORS.mutate(buffer, size, most, seed).unwrap_or_else(|| fuzzer_mutate(buffer, size, most))
});
