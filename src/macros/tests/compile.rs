//! Each mistake in a declaration is a compile error that points at it. `TRYBUILD=overwrite` blesses the messages.

#[test]
fn mistakes_are_reported_where_they_stand() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}
