//! Passes, pipelines of them, and the manager that runs a pipeline on a module.
//!
//! A pass is a plain function. A *function pass* changes one [`Body`](crate::Body) and may read the module's top
//! level, so the manager runs it on many functions at once. A *module pass* changes a whole [`Module`](crate::Module).
//!
//! Invariant: the IR, the statistics, the diagnostics, the remarks and the order of instrumentation calls are the
//! same at any thread count.

mod context;
mod definition;
mod instrument;
mod manager;
mod options;
mod parse;
mod pipeline;
mod registry;
mod remarks;
mod report;
mod run;

pub use self::context::{Analysis, PassContext};
pub use self::definition::Pass;
pub use self::instrument::{Instrumentation, PrintIr, Selection};
pub use self::manager::{PassManager, Verification};
pub use self::options::{OptionField, OptionInfo, OptionValue, Options};
pub use self::pipeline::{Pipeline, Step};
pub use self::registry::PassRegistry;
pub use self::remarks::{Goal, Reason, Remark, Remarks};
pub use self::report::{PassRecord, Report};
