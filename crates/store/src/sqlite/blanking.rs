//! Zeroes the unused middle of each page on its way to the database file.
//!
//! `secure_delete` zeroes a row where it is. But when SQLite moves rows between pages, it leaves
//! copies in the space that a page no longer uses, and those would outlive the row. Without them, a
//! deletion does not have to rewrite the file. SQLite never reads that space:
//! <https://www.sqlite.org/fileformat2.html#b_tree_pages>.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::{ptr, slice};

use rusqlite::{Connection, ffi};

use crate::{Result, StoreError};

/// Other pages begin with a page's number, whose first byte is below any page type up to here. With
/// the usual page size, that is 128 GiB.
pub(super) const MAX_PAGES: u32 = (1 << 25) - 1;

type Write = unsafe extern "C" fn(*mut ffi::sqlite3_file, *const c_void, c_int, i64) -> c_int;

/// The system's methods for a database file, with `xWrite` replaced, and the one that it replaces.
static METHODS: OnceLock<(ffi::sqlite3_io_methods, Write)> = OnceLock::new();

pub(super) fn install(connection: &Connection) -> Result<()> {
    let mut file: *mut ffi::sqlite3_file = ptr::null_mut();
    // SAFETY: the connection is open, and is this thread's alone. SQLite owns the file and its
    // methods until it closes. The new methods are static, and pass that same file on to the old.
    unsafe {
        let request = ffi::SQLITE_FCNTL_FILE_POINTER;
        let place = (&raw mut file).cast();
        ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), request, place);
        let system = file.as_ref().and_then(|file| file.pMethods.as_ref());
        let Some((system, write)) = system.and_then(|system| Some((*system, system.xWrite?)))
        else {
            return Err(StoreError::Database("its file is not open".into()));
        };
        let with_blanking = ffi::sqlite3_io_methods { xWrite: Some(write_blanked), ..system };
        (*file).pMethods = &raw const METHODS.get_or_init(|| (with_blanking, write)).0;
    }
    Ok(())
}

unsafe extern "C" fn write_blanked(
    file: *mut ffi::sqlite3_file,
    bytes: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    let Some((_, write)) = METHODS.get() else { return ffi::SQLITE_IOERR_WRITE };
    // SAFETY: SQLite passes `length` readable bytes.
    let mut page = unsafe { slice::from_raw_parts(bytes.cast::<u8>(), length as usize) }.to_vec();
    // The first page has the file's header and the schema.
    if offset > 0
        // SAFETY: SQLite passes an open file.
        && unsafe { header_of(file) }.is_some_and(|header| has_plain_pages(&header))
        && let Some(unused) = unused_space(&page).and_then(|range| page.get_mut(range))
    {
        unused.fill(0);
    }
    // SAFETY: these are SQLite's own arguments, but for a buffer of the same length.
    unsafe { write(file, page.as_ptr().cast(), length, offset) }
}

unsafe fn header_of(file: *mut ffi::sqlite3_file) -> Option<[u8; 56]> {
    let read = METHODS.get()?.0.xRead?;
    let mut header = [0; 56];
    // SAFETY: the caller's file is open, and the buffer has this length.
    let status = unsafe { read(file, header.as_mut_ptr().cast(), header.len() as c_int, 0) };
    (status == ffi::SQLITE_OK).then_some(header)
}

/// Whether a page's first byte tells its kind. Another program may have turned on `auto_vacuum`,
/// whose maps can look like b-tree pages.
fn has_plain_pages(header: &[u8; 56]) -> bool {
    let number = |at: usize| u32::from_be_bytes(header.as_chunks().0[at / 4]);
    number(28) <= MAX_PAGES && number(52) == 0
}

/// From the end of a b-tree page's list of cells to the start of their content.
fn unused_space(page: &[u8]) -> Option<Range<usize>> {
    let &[kind, _, _, cells_high, cells_low, content_high, content_low] = page.first_chunk()?;
    let header = match kind {
        2 | 5 => 12,
        10 | 13 => 8,
        _ => return None,
    };
    let cells = usize::from(u16::from_be_bytes([cells_high, cells_low]));
    Some(header + 2 * cells..u16::from_be_bytes([content_high, content_low]).into())
}
