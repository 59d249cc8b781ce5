//! What is done differently for a large input, where the kernel's share of the time is a third.

use std::io;
use std::path::Path;

const LARGE_BYTES: u64 = 1 << 20;

/// The size of `path`, if it is a large regular file.
pub(super) fn size(path: &Path) -> Option<u64> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() >= LARGE_BYTES).map(|file| file.len())
}

/// Reads a file; a large one on all threads, since most of that time goes on page faults.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    #[cfg(unix)]
    if let Some(size) = size(path).filter(|&size| size <= u32::MAX.into()) {
        use std::fs::File;
        use std::os::unix::fs::FileExt;

        use rayon::prelude::*;

        const PIECE: usize = 2 << 20;
        let (file, mut bytes) = (File::open(path)?, vec![0; size as usize]);
        let pieces = bytes.par_chunks_mut(PIECE).enumerate();
        return pieces.try_for_each(|(index, piece)| file.read_exact_at(piece, (index * PIECE) as u64)).map(|()| bytes);
    }
    std::fs::read(path)
}

/// Keeps huge pages off until it is dropped. The allocator asks for them from the start, but clearing the first few
/// takes longer than all the work on a small input.
pub(super) struct SmallPages(());

impl SmallPages {
    /// `None` where they cannot be turned off, or are off already.
    pub fn start() -> Option<Self> {
        #[cfg(target_os = "linux")]
        if rustix::thread::transparent_huge_pages_are_disabled() == Ok(false) {
            return rustix::thread::disable_transparent_huge_pages(true).ok().map(Self);
        }
        None
    }
}

impl Drop for SmallPages {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(false);
    }
}
