//! Reads the Huffman coding of a baseline JPEG (ITU-T T.81, F.2.2), keeping only the low frequencies.
//!
//! Each function gives `None` for data that breaks the standard.

use std::sync::Arc;

use libjpeg_turbo_rs::common::huffman_table::HuffmanTable;
use libjpeg_turbo_rs::common::quant_table::ZIGZAG_ORDER;

/// The 4 by 4 lowest frequencies, row by row, and then a place for the others to be dropped in.
pub(super) type Block = [i16; 17];

/// Nearly every code is this short.
const LOOKUP_BITS: u32 = 11;
/// Takes the index past any that a run of zeros can reach.
const END_OF_BLOCK: u8 = 128;

/// Where each coefficient goes in a block, in the order of coding.
const PLACES: [u8; 256] = {
    let mut places = [16; 256];
    let mut index = 0;
    while index < 64 {
        let (row, column) = (ZIGZAG_ORDER[index] / 8, ZIGZAG_ORDER[index] % 8);
        if row < 4 && column < 4 {
            places[index] = (row * 4 + column) as u8;
        }
        index += 1;
    }
    places
};
/// No coefficient after this one is kept.
const LAST_KEPT: usize = 24;

/// A code, and the value that follows it.
#[derive(Clone, Copy, Default)]
#[repr(align(4))]
struct Symbol {
    /// It is zero for a code that is too long to look up.
    total_bits: u8,
    value_bits: u8,
    /// One more than the zeros before the value.
    advance: u8,
}

pub(super) struct Table {
    short: Box<[Symbol; 1 << LOOKUP_BITS]>,
    all: Arc<HuffmanTable>,
}

impl Table {
    pub(super) fn new(all: Arc<HuffmanTable>) -> Self {
        let short = |prefix: usize| {
            let symbol = Self::search(&all, (prefix << (16 - LOOKUP_BITS)) as u16);
            symbol.filter(|it| u32::from(it.total_bits - it.value_bits) <= LOOKUP_BITS)
        };
        Self { short: Box::new(std::array::from_fn(|at| short(at).unwrap_or_default())), all }
    }

    #[cold]
    fn search(all: &HuffmanTable, bits: u16) -> Option<Symbol> {
        let (symbol, code_bits) = all.lookup(bits).ok()?;
        let (zeros, value_bits) = (symbol >> 4, symbol & 15);
        let advance = if value_bits == 0 && zeros != 15 { END_OF_BLOCK } else { zeros + 1 };
        Some(Symbol { total_bits: code_bits + value_bits, value_bits, advance })
    }
}

/// A scan's bytes without their stuffing, one piece for each restart interval.
pub(super) fn intervals(mut scan: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut intervals = Vec::new();
    // Most files have one interval.
    let mut bytes = Vec::with_capacity(scan.len() + Bits::PADDING);
    loop {
        let marker = memchr::memchr(0xff, scan)?;
        bytes.extend_from_slice(&scan[..marker]);
        let kind = *scan.get(marker + 1)?;
        scan = &scan[marker + 2..];
        if kind == 0 {
            bytes.push(0xff);
            continue;
        }
        let next_restart = 0xd0 + (intervals.len() % 8) as u8;
        // The reader looks ahead.
        bytes.extend([0; Bits::PADDING]);
        intervals.push(std::mem::take(&mut bytes));
        if kind != next_restart {
            return (kind == 0xd9).then_some(intervals);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    unread: &'a [u8],
    /// The next bits, from the highest down.
    buffer: u64,
    count: u32,
}

impl<'a> Bits<'a> {
    const PADDING: usize = 16;

    pub(super) fn new(interval: &'a [u8]) -> Option<Self> {
        let mut bits = Self { unread: interval, buffer: 0, count: 0 };
        bits.refill().map(|()| bits)
    }

    /// Whether it has taken padding for data, as it does in a file that is cut short.
    pub(super) fn has_overrun(&self) -> bool {
        self.unread.len() + self.count as usize / 8 < Self::PADDING
    }

    /// Afterwards the buffer has at least 56 bits. A branch that skipped this would often be mispredicted.
    #[inline(always)]
    fn refill(&mut self) -> Option<()> {
        self.buffer |= u64::from_be_bytes(*self.unread.first_chunk()?) >> self.count;
        self.unread = &self.unread[(!self.count as usize >> 3) & 7..];
        self.count |= 56;
        Some(())
    }

    /// Gives the next symbol, and the bits that begin with it.
    #[inline(always)]
    fn read(&mut self, table: &Table) -> Option<(Symbol, u64)> {
        // A symbol takes at most 31 bits, so the lookup need not wait for the refill.
        let mut symbol = table.short[(self.buffer >> (64 - LOOKUP_BITS)) as usize];
        self.refill()?;
        let bits = self.buffer;
        if symbol.total_bits == 0 {
            symbol = Table::search(&table.all, (bits >> 48) as u16)?;
        }
        self.buffer = bits.wrapping_shl(symbol.total_bits.into());
        self.count = self.count.wrapping_sub(symbol.total_bits.into());
        Some((symbol, bits))
    }

    /// Fills a zeroed block. `dc` is the component's last first coefficient, and becomes this one.
    #[inline(always)]
    pub(super) fn block(
        &mut self,
        [dc_table, ac_table]: &[Table; 2],
        dc: &mut i16,
        block: &mut Block,
    ) -> Option<()> {
        let (symbol, bits) = self.read(dc_table)?;
        *dc = dc.wrapping_add(symbol.value(bits));
        block[0] = *dc;
        let mut index = 0;
        while index < LAST_KEPT {
            let (symbol, bits) = self.read(ac_table)?;
            index += usize::from(symbol.advance);
            block[usize::from(PLACES[index & 255])] = symbol.value(bits);
        }
        while index < 63 {
            index += usize::from(self.read(ac_table)?.0.advance);
        }
        (index == 63 || index >= END_OF_BLOCK.into()).then_some(())
    }
}

impl Symbol {
    /// `bits` begin with its code. A value whose first bit is zero is negative.
    #[inline(always)]
    fn value(self, bits: u64) -> i16 {
        let mask = !u32::MAX.wrapping_shl(self.value_bits.into());
        let raw = bits.rotate_left(self.total_bits.into()) as u32 & mask;
        raw.wrapping_sub(std::hint::select_unpredictable(raw > mask / 2, 0, mask)) as i16
    }
}
