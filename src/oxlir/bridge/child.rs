//! Work in a forked copy of this process, whose crash is only an error here.
//!
//! A child has one thread, and a lock that another thread held at the fork stays taken in it. So its work touches
//! neither an oxlir context nor a thread pool, and no fork happens while the bridge is inside MLIR on another thread.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, ptr};

use borsh::{BorshDeserialize, BorshSerialize};

/// MLIR recurses on nested regions, and this is enough for the deepest that we accept. Untouched pages cost nothing.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` with a large stack, and lets no other thread fork or enter MLIR through the bridge meanwhile.
pub(super) fn exclusively<R>(work: impl FnOnce() -> R) -> R {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    stacker::grow(STACK_BYTES, work)
}

/// One end of the connection between a parent and its child.
pub(super) struct Channel(BufReader<UnixStream>);

impl Channel {
    pub fn send(&mut self, value: &impl BorshSerialize) -> io::Result<()> {
        self.0.get_mut().write_all(&borsh::to_vec(value)?)
    }

    pub fn receive<T: BorshDeserialize>(&mut self) -> io::Result<T> {
        T::deserialize_reader(&mut self.0)
    }
}

/// Why a child gave no answer.
pub(super) enum Death {
    NotStarted(io::Error),
    TimedOut,
    Ended(Option<ExitStatus>),
}

impl fmt::Display for Death {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotStarted(error) => write!(f, "could not be started: {error}"),
            Self::TimedOut => f.write_str("ran past its time limit"),
            Self::Ended(Some(status)) if status.signal().is_none() => write!(f, "ended its process with {status}"),
            Self::Ended(Some(status)) => write!(f, "crashed with {status}"),
            Self::Ended(None) => f.write_str("crashed"),
        }
    }
}

/// A running child. It ends when this is dropped, and when the thread that started it ends.
pub(super) struct Child {
    /// `None` once it has been waited for.
    pid: Option<libc::pid_t>,
    channel: Channel,
    standard_error: File,
}

impl Child {
    pub fn spawn(work: impl FnOnce(&mut Channel) -> io::Result<()>) -> Result<Self, Death> {
        exclusively(|| {
            let (ours, theirs) = UnixStream::pair()?;
            // SAFETY: the name is a C string, and nothing else owns the descriptor that the call returns.
            let standard_error =
                unsafe { File::from_raw_fd(checked(libc::memfd_create(c"stderr".as_ptr(), libc::MFD_CLOEXEC))?) };
            flush_c_streams();
            let parent = std::process::id();
            // SAFETY: the child never returns into the caller's frames, and keeps to the module's rule about locks.
            let pid = checked(unsafe { libc::fork() })?;
            if pid == 0 {
                detach(parent, theirs.as_raw_fd(), standard_error.as_raw_fd());
                let done = catch_unwind(AssertUnwindSafe(|| work(&mut Channel(BufReader::new(theirs)))));
                // SAFETY: `_exit` has no preconditions, and skips the exit handlers, which belong to the parent.
                unsafe { libc::_exit(i32::from(!matches!(done, Ok(Ok(()))))) }
            }
            Ok(Self { pid: Some(pid), channel: Channel(BufReader::new(ours)), standard_error })
        })
        .map_err(Death::NotStarted)
    }

    /// The child's next answer. After an error the child is gone.
    pub fn receive<T: BorshDeserialize>(&mut self) -> Result<T, Death> {
        self.ask(&(), None)
    }

    /// Sends `request` and waits for the answer. After an error the child is gone.
    pub fn ask<T: BorshDeserialize>(
        &mut self,
        request: &impl BorshSerialize,
        limit: Option<Duration>,
    ) -> Result<T, Death> {
        let limit = limit.map(|limit| limit.max(Duration::from_nanos(1)));
        let sent = self.channel.0.get_ref().set_read_timeout(limit).and_then(|()| self.channel.send(request));
        sent.and_then(|()| self.channel.receive()).map_err(|error| {
            let status = self.stop();
            if error.kind() == ErrorKind::WouldBlock { Death::TimedOut } else { Death::Ended(status) }
        })
    }

    /// What the child wrote to standard error since the last call. It must be waiting or gone.
    pub fn take_standard_error(&mut self) -> String {
        let (file, mut bytes) = (&mut self.standard_error, Vec::new());
        // This text only adds to a report, so a failure to read it is not worth one of its own.
        let _ = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
        let _ = file.set_len(0).and_then(|()| file.rewind());
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn stop(&mut self) -> Option<ExitStatus> {
        let (pid, mut status) = (self.pid.take()?, 0);
        // SAFETY: the id is still our child's, as it has not been waited for. One that is dying keeps its own status.
        unsafe { libc::kill(pid, libc::SIGKILL) };
        loop {
            // SAFETY: `status` is valid for writing.
            match checked(unsafe { libc::waitpid(pid, &raw mut status, 0) }) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                waited => return waited.ok().map(|_| ExitStatus::from_raw(status)),
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Writes out what C's streams hold, which a child would otherwise write a second time.
fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(ptr::null_mut()) };
}

/// Frees a new child of the parent's descriptors and fault handlers, and ties its life to the parent's.
fn detach(parent: u32, channel: RawFd, standard_error: RawFd) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    const FIRST_FREE_FD: RawFd = 3;
    // SAFETY: these calls take plain values, pointers to live values and C's own stream. The objects that own the closed
    // descriptors are never used or dropped in the child.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        if std::os::unix::process::parent_id() != parent {
            libc::_exit(1);
        }
        libc::dup2(standard_error, libc::STDERR_FILENO);
        libc::syscall(libc::SYS_close_range, FIRST_FREE_FD, channel - 1, 0);
        libc::syscall(libc::SYS_close_range, channel + 1, u32::MAX, 0);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT, libc::SIGTRAP] {
            libc::signal(fault, libc::SIG_DFL);
        }
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        // Unbuffered, so that what a program prints before it aborts is not lost.
        libc::setvbuf(stdout, ptr::null_mut(), libc::_IONBF, 0);
    }
}
