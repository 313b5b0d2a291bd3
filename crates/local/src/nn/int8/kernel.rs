//! The inner loop of a product, and what its forms for each processor share.

/// The outputs that one panel of weights gives.
pub(super) const COLUMNS: usize = 64;

/// Four neighbouring numbers of a row, which the processor multiplies and adds in one instruction.
pub(super) type Quad = [i8; 4];
/// The weights that one quad of the input meets. A panel has one for each quad of a row.
pub(super) type Step = [Quad; COLUMNS];
pub(super) type Sums = [i32; COLUMNS];

/// Multiplies a panel by as many rows of input as there are sums.
type Multiply = unsafe fn(panel: &[Step], inputs: &[Quad], sums: &mut [Sums]);

#[derive(Clone, Copy)]
pub(super) struct Kernel {
    multiply: Multiply,
    /// Some instructions take one operand unsigned. For them, 128 is added to each input.
    pub(super) has_unsigned_inputs: bool,
}

impl Kernel {
    pub(super) const PLAIN: Self = Self { multiply: plain, has_unsigned_inputs: false };

    /// # Safety
    ///
    /// The processor must have the instructions that `multiply` uses.
    #[allow(unsafe_code)]
    pub(super) unsafe fn new(multiply: Multiply, has_unsigned_inputs: bool) -> Self {
        Self { multiply, has_unsigned_inputs }
    }

    pub(super) fn multiply(self, panel: &[Step], inputs: &[Quad], sums: &mut [Sums]) {
        // SAFETY: `new` requires that the processor has the function's instructions.
        #[allow(unsafe_code)]
        unsafe {
            (self.multiply)(panel, inputs, sums);
        }
    }
}

/// Does the rows from `first` on, `ROWS` at a time, and gives the first that is left over. A tile's
/// sums stay in registers, and each weight that is loaded serves all of its rows.
#[inline(always)]
pub(super) fn in_tiles<const ROWS: usize>(
    first: usize,
    inputs: &[Quad],
    sums: &mut [Sums],
    tile: impl Fn([&[Quad]; ROWS], &mut [Sums; ROWS]),
) -> usize {
    let quads = inputs.len() / sums.len();
    let mut row = first;
    for sums in sums[first..].as_chunks_mut().0 {
        tile(std::array::from_fn(|at| &inputs[(row + at) * quads..][..quads]), sums);
        row += ROWS;
    }
    row
}

fn plain(panel: &[Step], inputs: &[Quad], sums: &mut [Sums]) {
    in_tiles(0, inputs, sums, |[row], [sums]| {
        sums.fill(0);
        for (step, input) in panel.iter().zip(row) {
            for (sum, weights) in sums.iter_mut().zip(step) {
                *sum += (0..4).map(|at| i32::from(weights[at]) * i32::from(input[at])).sum::<i32>();
            }
        }
    });
}
