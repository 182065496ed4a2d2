//! Generated cases that are the same on every run.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `test` on so many values of `strategy`. For a longer hunt, `XMLSTAGE_TEST_SEED` picks other values and
/// `XMLSTAGE_TEST_SCALE` multiplies their number.
pub fn for_seeded_cases<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let setting = |name: &str| std::env::var(name).map_or(1, |number| number.parse::<u32>().unwrap());
    let config = Config {
        cases: cases * setting("XMLSTAGE_TEST_SCALE"),
        rng_seed: RngSeed::Fixed(setting("XMLSTAGE_TEST_SEED").into()),
        max_shrink_iters: 40,
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
