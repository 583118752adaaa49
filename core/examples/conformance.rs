//! Prints the cases that a client of the session protocol can be checked with, as JSON.
//!
//! `cargo run -p baton-core --example conformance > cases.json`

fn main() {
    println!("{}", baton_internal::sim::conformance_cases().to_json());
}
