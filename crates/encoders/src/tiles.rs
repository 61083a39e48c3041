//! Products of bytes on Intel's matrix unit, AMX. The sums are those of any other kernel.

use std::arch::asm;
use std::arch::x86_64::__cpuid_count;
use std::sync::LazyLock;

use ndarray::ArrayView2;

/// A tile has so many rows, of `DEPTH` bytes each.
const ROWS: usize = 16;
const DEPTH: usize = 64;
/// Two tiles of tokens and two of outputs give four of sums, which fills the eight registers.
const BLOCK: usize = 2 * ROWS;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Tile([[u8; DEPTH]; ROWS]);

const BLANK: Tile = Tile([[0; DEPTH]; ROWS]);

/// Palette 1, with eight tiles of the full size.
const CONFIGURATION: [u8; 64] = {
    let (mut bytes, mut tile) = ([0; 64], 0);
    bytes[0] = 1;
    while tile < 8 {
        (bytes[16 + 2 * tile], bytes[48 + tile]) = (DEPTH as u8, ROWS as u8);
        tile += 1;
    }
    bytes
};

/// Linux gives a process the tiles only if it asks.
#[allow(unsafe_code)]
static IS_GRANTED: LazyLock<bool> = LazyLock::new(|| {
    const TILE_AND_INT8: u32 = 0b11 << 24;
    const REQUEST_PERMISSION: libc::c_long = 0x1023;
    const TILE_DATA: libc::c_long = 18;
    is_x86_feature_detected!("avx512vnni")
        && __cpuid_count(7, 0).edx & TILE_AND_INT8 == TILE_AND_INT8
        // SAFETY: the call takes two numbers, and touches no memory of ours.
        && unsafe { libc::syscall(libc::SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) } == 0
});

pub(crate) struct Tiles {
    /// (outputs / BLOCK, inputs / DEPTH). A tile's row has 4 inputs for each of 16 outputs.
    weights: Vec<[Tile; 2]>,
    inputs: usize,
    outputs: usize,
}

impl Tiles {
    /// `integers` is (outputs, inputs). There are none if the processor or the sizes do not suit.
    pub fn new(integers: ArrayView2<i8>) -> Option<Self> {
        let (outputs, inputs) = integers.dim();
        if !(outputs.is_multiple_of(BLOCK) && inputs.is_multiple_of(DEPTH) && *IS_GRANTED) {
            return None;
        }
        let mut weights = vec![[BLANK; 2]; outputs / BLOCK * (inputs / DEPTH)];
        for (output, own) in integers.to_slice()?.chunks_exact(inputs).enumerate() {
            let steps = weights[output / BLOCK * (inputs / DEPTH)..].iter_mut();
            for (tiles, own) in steps.zip(own.as_chunks::<DEPTH>().0) {
                for (row, four) in tiles[output / ROWS % 2].0.iter_mut().zip(own.as_chunks::<4>().0)
                {
                    row.as_chunks_mut().0[output % ROWS] = four.map(i8::cast_unsigned);
                }
            }
        }
        Some(Self { weights, inputs, outputs })
    }

    /// `out` (tokens, outputs) = `bytes` (tokens, inputs) · integersᵀ
    #[allow(unsafe_code)]
    pub fn multiply(&self, bytes: &[u8], out: &mut [i32]) {
        let (mut tokens, mut whole) = (vec![[BLANK; 2]; self.inputs / DEPTH], Vec::new());
        // SAFETY: `new` has seen that the tiles are there, and the configuration is valid.
        unsafe { asm!("ldtilecfg [{}]", in(reg) &CONFIGURATION, options(nostack, readonly)) };
        for (bytes, out) in
            bytes.chunks(BLOCK * self.inputs).zip(out.chunks_mut(BLOCK * self.outputs))
        {
            for (token, own) in bytes.chunks_exact(self.inputs).enumerate() {
                for (tiles, own) in tokens.iter_mut().zip(own.as_chunks().0) {
                    tiles[token / ROWS].0[token % ROWS] = *own;
                }
            }
            if out.len() == BLOCK * self.outputs {
                self.multiply_block(&tokens, out);
            } else {
                whole.resize(BLOCK * self.outputs, 0);
                self.multiply_block(&tokens, &mut whole);
                out.copy_from_slice(&whole[..out.len()]);
            }
        }
        // SAFETY: as above.
        unsafe { asm!("tilerelease", options(nostack, nomem)) };
    }

    #[allow(unsafe_code)]
    fn multiply_block(&self, tokens: &[[Tile; 2]], out: &mut [i32]) {
        assert_eq!(out.len(), BLOCK * self.outputs);
        for (block, weights) in self.weights.chunks_exact(tokens.len()).enumerate() {
            // SAFETY: the caller has configured the tiles, and the compiler uses none. Each load reads
            // one `Tile`. The stores write BLOCK rows of BLOCK sums from column `block · BLOCK` on,
            // which lie within `out`.
            unsafe {
                asm!(
                    "tilezero tmm0",
                    "tilezero tmm1",
                    "tilezero tmm2",
                    "tilezero tmm3",
                    options(nostack, nomem)
                );
                for (tokens, weights) in tokens.iter().zip(weights) {
                    asm!(
                        "tileloadd tmm4, [{tokens} + {stride}]",
                        "tileloaddt1 tmm6, [{weights} + {stride}]",
                        "tdpbusd tmm0, tmm4, tmm6",
                        "tileloaddt1 tmm7, [{weights} + {stride} + 1024]",
                        "tdpbusd tmm1, tmm4, tmm7",
                        "tileloadd tmm5, [{tokens} + {stride} + 1024]",
                        "tdpbusd tmm2, tmm5, tmm6",
                        "tdpbusd tmm3, tmm5, tmm7",
                        tokens = in(reg) tokens,
                        weights = in(reg) weights,
                        stride = in(reg) DEPTH,
                        options(nostack, readonly),
                    );
                }
                let upper = out.as_mut_ptr().add(block * BLOCK);
                asm!(
                    "tilestored [{upper} + {stride}], tmm0",
                    "tilestored [{upper} + {stride} + 64], tmm1",
                    "tilestored [{lower} + {stride}], tmm2",
                    "tilestored [{lower} + {stride} + 64], tmm3",
                    upper = in(reg) upper,
                    lower = in(reg) upper.add(ROWS * self.outputs),
                    stride = in(reg) size_of::<i32>() * self.outputs,
                    options(nostack),
                );
            }
        }
    }
}
