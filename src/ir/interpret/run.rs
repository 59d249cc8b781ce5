//! The loop that runs code. Calls are kept on the heap, so no program can overflow the native stack.

use std::rc::Rc;

use super::code::{Code, Exit, Origin, Stretch};
use super::compile::compile;
use super::machine::poison;
use super::{Datum, Fault, Interpreter, Label, Machine, Slot, Stop, StopKind};
use crate::OpRef;

/// How many of the innermost calls a stop shows.
const SHOWN_CALLS: usize = 8;

/// A call that has not returned.
struct Activation {
    symbol: usize,
    code: Rc<Code>,
    /// The stretch that is running, or that made the next call.
    at: Label,
    /// The frame of the caller.
    outer_frame: Vec<Datum>,
    stack_height: usize,
}

impl Activation {
    fn stretch(&self) -> &Stretch {
        &self.code.stretches[self.at.0 as usize]
    }

    /// Runs up to a call or a return.
    fn advance(&mut self, m: &mut Machine) -> Result<&Stretch, (Fault, Origin)> {
        let stretches = &self.code.stretches[..];
        loop {
            let stretch = &stretches[self.at.0 as usize];
            stretch.runs.update(|runs| runs + 1);
            m.burn(stretch.ops.len() as u64)
                .map_err(|fault| (fault, Origin { op: stretch.ops.first().copied(), begun: 0 }))?;
            for (step, origin) in &stretch.steps {
                step(m).map_err(|fault| (fault, *origin))?;
            }
            self.at = match &stretch.exit {
                Exit::Branch(choose) => choose(m).map_err(|fault| (fault, stretch.exit_origin))?,
                Exit::Jump(label) => *label,
                _ => return Ok(stretch),
            };
        }
    }
}

fn frame_bytes(code: &Code) -> u64 {
    (size_of::<Activation>() + size_of_val(&code.frame[..])) as u64
}

impl<'m> Interpreter<'m> {
    /// Runs a function to its end. `values` are its arguments.
    pub(super) fn run(&mut self, symbol: usize, mut values: Vec<Datum>) -> Result<Vec<Datum>, Stop> {
        let mut calls = Vec::new();
        let at_entry = |fault: Fault, op: OpRef<'_>| Stop { kind: fault.kind(), diagnostic: op.error(fault) };
        self.enter(&mut calls, symbol, &values).map_err(|fault| at_entry(fault, self.symbols.all[symbol].op))?;
        while let Some(call) = calls.last_mut() {
            let outcome = match call.advance(&mut self.machine).map(|stretch| stretch.exit_origin) {
                Ok(origin) => self.transfer(&mut calls, &mut values).map_err(|fault| (fault, origin)),
                Err(failure) => Err(failure),
            };
            if let Err((fault, origin)) = outcome {
                return Err(self.abandon(calls, &fault, origin));
            }
        }
        Ok(values)
    }

    /// Performs the call or return at which the innermost function stands. `values` carries what is passed.
    fn transfer(&mut self, calls: &mut Vec<Activation>, values: &mut Vec<Datum>) -> Result<(), Fault> {
        let Some(current) = calls.last() else { return Ok(()) };
        let mut gather = |m: &Machine, slots: &[Slot], role: &str| {
            values.clear();
            values.extend(slots.iter().map(|&slot| m[slot]));
            let position = values.iter().position(|value| value.is_poison());
            position.map_or(Ok(()), |position| Err(poison(&format!("{role} #{position}"))))
        };
        match &current.stretch().exit {
            Exit::Call(call) => {
                gather(&self.machine, &call.arguments, "argument")?;
                let callee = self.machine.defined(call.callee, "the callee")?;
                self.enter(calls, callee as usize, values)
            }
            Exit::Return(slots) => {
                gather(&self.machine, slots, "returned value")?;
                self.leave(calls);
                if let Some(caller) = calls.last_mut()
                    && let Exit::Call(call) = &caller.stretch().exit
                {
                    call.results.iter().zip(values).for_each(|(&slot, value)| self.machine[slot] = *value);
                    caller.at = call.next;
                }
                Ok(())
            }
            _ => Err(Fault::unsupported("control leaves it without a return")),
        }
    }

    fn enter(&mut self, calls: &mut Vec<Activation>, symbol: usize, arguments: &[Datum]) -> Result<(), Fault> {
        if calls.len() >= self.limits.depth {
            return Err(Fault::new(StopKind::Depth, format_args!("exceeds the limit of {} nested calls", calls.len())));
        }
        let callee = self.symbols.all.get(symbol).ok_or_else(|| Fault::undefined("the callee is not a function"))?;
        let code = match callee.code.clone() {
            Some(code) => code,
            None => {
                let code = Rc::new(compile(callee.op, &mut self.symbols)?);
                self.symbols.all[symbol].code.insert(code).clone()
            }
        };
        let m = &mut self.machine;
        m.memory.charge(frame_bytes(&code))?;
        let outer_frame = std::mem::replace(&mut m.frame, code.frame.clone());
        code.parameters.iter().zip(arguments).for_each(|(&slot, &argument)| m[slot] = argument);
        calls.push(Activation { symbol, code, at: Label(0), outer_frame, stack_height: m.memory.stack_height() });
        Ok(())
    }

    fn leave(&mut self, calls: &mut Vec<Activation>) {
        let Some(call) = calls.pop() else { return };
        self.machine.memory.unwind(call.stack_height);
        self.machine.memory.refund(frame_bytes(&call.code));
        self.machine.frame = call.outer_frame;
    }

    fn blamed(&self, call: &Activation, origin: Origin) -> OpRef<'m> {
        let function = self.symbols.all[call.symbol].op;
        origin.op.map_or(function, |op| function.child(op))
    }

    /// Describes a fault of the innermost call, and ends all calls, so that the interpreter can be used again.
    #[cold]
    fn abandon(&mut self, mut calls: Vec<Activation>, fault: &Fault, origin: Origin) -> Stop {
        let (current, callers) = calls.split_last().expect("a fault happens within a call");
        let mut diagnostic = self.blamed(current, origin).error(fault);
        for caller in callers.iter().rev().take(SHOWN_CALLS) {
            let op = self.blamed(caller, caller.stretch().exit_origin);
            diagnostic = diagnostic.with_note(op.cx(), op.body.location(op.id), "called from here");
        }
        let function = self.symbols.all[current.symbol].op;
        for &op in &current.stretch().ops[origin.begun as usize..] {
            *self.unreached.entry(function.child(op).name()).or_default() += 1;
        }
        while !calls.is_empty() {
            self.leave(&mut calls);
        }
        Stop { kind: fault.kind(), diagnostic }
    }
}
