//! Inputs that are large enough for threads.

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
