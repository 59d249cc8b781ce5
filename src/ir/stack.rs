//! Room for deep recursion, on stacks of our own.
//!
//! Nothing portable tells how much of a thread's stack is left, so even the outermost call leaves it. Each thread keeps
//! its stacks for reuse, which makes a switch a matter of a few instructions.

use std::cell::{Cell, RefCell};

use corosensei::stack::{DefaultStack, Stack};

const STACK_BYTES: usize = 8 << 20;
/// What a caller of [`with_stack`] may use before it calls again.
const GUARANTEED_BYTES: usize = 1 << 20;
/// Enough that a recursion which hovers at the end of the first stack does not map a second one each time.
const KEPT_STACKS: usize = 2;

thread_local! {
    /// The addresses of the current stack that have [`GUARANTEED_BYTES`] below them; none on the thread's own.
    static ROOMY: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    static IDLE: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Runs `f` with at least a mebibyte of stack. Wrap each level of a recursion over regions in it.
#[inline]
pub fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    if has_room() {
        return f();
    }
    let (mut f, mut result) = (Some(f), None);
    on_fresh_stack(&mut || result = f.take().map(|f| f()));
    result.expect("the closure has run")
}

#[inline]
fn has_room() -> bool {
    let ((low, high), marker) = (ROOMY.get(), 0u8);
    (low..high).contains(&(&raw const marker).addr())
}

/// Puts the outer stack's range back, also on unwinding.
struct Restore((usize, usize));

impl Drop for Restore {
    fn drop(&mut self) {
        ROOMY.set(self.0);
    }
}

fn on_fresh_stack(f: &mut dyn FnMut()) {
    // `IDLE` is gone while the thread ends, when other destructors may still call.
    let idle = IDLE.try_with(|idle| idle.borrow_mut().pop()).ok().flatten();
    let mut stack = idle.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("out of memory for a stack"));
    let top = stack.base().get();
    let _restore = Restore(ROOMY.replace((top - STACK_BYTES + GUARANTEED_BYTES, top)));
    corosensei::on_stack(&mut stack, f);
    let _ = IDLE.try_with(|idle| {
        let mut idle = idle.borrow_mut();
        idle.push(stack);
        idle.truncate(KEPT_STACKS);
    });
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::with_stack;

    /// Uses a kibibyte for each level, and calls `bottom` at the deepest.
    fn descend(levels: usize, bottom: fn()) -> usize {
        let frame = black_box([1u8; 1024]);
        if levels == 0 {
            bottom();
            return 0;
        }
        with_stack(|| descend(levels - 1, bottom)) + usize::from(black_box(&frame)[0])
    }

    #[test]
    fn a_small_thread_recurses_over_many_stacks_and_survives_a_panic_at_the_bottom() {
        let job = || {
            let panic = std::panic::catch_unwind(|| descend(20_000, || std::panic::resume_unwind(Box::new(7))));
            assert_eq!(panic.unwrap_err().downcast_ref(), Some(&7));
            descend(30_000, || ())
        };
        assert_eq!(std::thread::Builder::new().stack_size(64 << 10).spawn(job).unwrap().join().unwrap(), 30_000);
    }
}
