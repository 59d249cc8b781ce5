//! Storage, text, verifier, rewriter, pass manager and interpreter of oxlir.
