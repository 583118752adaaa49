//! Runs [`baton_fuzz::route`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| baton_fuzz::route(input));
