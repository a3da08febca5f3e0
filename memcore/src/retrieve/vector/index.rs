//! The vectors of one project's index, and the search for the nearest ones.

use std::{hint, mem};

use parking_lot::{RwLock, RwLockReadGuard};

use super::binary::BinaryIndex;
use super::floats;
use super::prefilter::Prefilter;
use super::unit::{Piece, UnitVector};
use crate::model::Vectors;
use crate::retrieve::index::Slot;
use crate::retrieve::top_k::{Scored, TopK};

/// Up to this many vectors are all compared exactly.
const MAX_EXACT_VECTORS: usize = 8192;
/// At most this many rows are sampled for the axis of the binary index.
const AXIS_SAMPLE_ROWS: usize = 4096;
/// Rows that are prefetched and rescored together.
const RESCORE_BATCH_ROWS: usize = 16;
const CACHE_LINE_BYTES: usize = 64;

/// The vectors of one index. They are shared with the rows; only their binary codes are copies.
#[derive(Default)]
pub struct VectorIndex {
    /// The vectors of each slot.
    rows: Vec<Vectors>,
    /// It is built by the first search, since only a query says how long one vector is.
    layout: RwLock<Layout>,
}

impl VectorIndex {
    pub fn set(&mut self, slot: Slot, vectors: &Vectors) {
        let position = slot as usize;
        if self.rows.len() <= position {
            self.rows.resize_with(position + 1, Vectors::default);
        }
        let old = mem::replace(&mut self.rows[position], vectors.clone());
        let layout = self.layout.get_mut();
        let is_built = layout.dimensions > 0;
        let is_new_slot = layout.first_pieces.len() <= position;
        if is_built && (is_new_slot || old != *vectors) {
            layout.remove(slot, &old);
            layout.add(slot, vectors);
        }
    }

    /// Drops a layout that has more than doubled since its axis was taken. The next search builds
    /// a new one.
    pub fn drop_stale_layout(&mut self) {
        let layout = self.layout.get_mut();
        if layout.pieces.len() > MAX_EXACT_VECTORS.max(layout.pieces_when_built * 2) {
            *layout = Layout::default();
        }
    }

    /// Whether a search with a vector of this length can start at once.
    pub fn is_ready(&self, dimensions: usize) -> bool {
        if dimensions == 0 {
            return true;
        }
        self.layout
            .try_read()
            .is_some_and(|layout| layout.dimensions == dimensions)
    }

    /// A reader for queries of this length. Builds the layout if need be.
    pub fn reader(&self, dimensions: usize) -> VectorReader<'_> {
        if self.layout.read().dimensions != dimensions {
            let layout = Layout::build(&self.rows, dimensions);
            *self.layout.write() = layout;
        }
        VectorReader {
            rows: &self.rows,
            layout: self.layout.read(),
        }
    }
}

/// What scans read, for every piece of every row.
#[derive(Default)]
struct Layout {
    /// Zero until the layout is built.
    dimensions: usize,
    /// For each slot, the position of its first piece in `pieces`.
    first_pieces: Vec<u32>,
    /// In the same order as in `binary`. Removed pieces keep their positions.
    pieces: Vec<PieceInfo>,
    binary: BinaryIndex,
    /// How many pieces there were when the axis of `binary` was taken.
    pieces_when_built: usize,
    /// The sum of the live pieces, each at length 1.
    sum: Vec<f32>,
    live_pieces: usize,
}

#[derive(Clone, Copy)]
struct PieceInfo {
    slot: Slot,
    /// The factor that scales the piece to length 1.
    scale: f32,
}

impl Layout {
    fn build(rows: &[Vectors], dimensions: usize) -> Self {
        let mut axis = vec![0.0; dimensions];
        for vectors in rows.iter().step_by(rows.len() / AXIS_SAMPLE_ROWS + 1) {
            if let Some(values) = vectors.values().get(..dimensions) {
                add_scaled(&mut axis, values, Piece::new(values).scale);
            }
        }
        let mut layout = Self {
            dimensions,
            binary: BinaryIndex::new(axis),
            sum: vec![0.0; dimensions],
            ..Self::default()
        };
        for (vectors, slot) in rows.iter().zip(0..) {
            layout.add(slot, vectors);
        }
        layout.pieces_when_built = layout.pieces.len();
        layout
    }

    fn add(&mut self, slot: Slot, vectors: &Vectors) {
        if self.first_pieces.len() <= slot as usize {
            self.first_pieces.resize(slot as usize + 1, 0);
        }
        self.first_pieces[slot as usize] = self.pieces.len() as u32;
        for values in vectors.values().chunks_exact(self.dimensions) {
            let piece = Piece::new(values);
            let scale = piece.scale;
            self.pieces.push(PieceInfo { slot, scale });
            add_scaled(&mut self.sum, values, scale);
            self.live_pieces += 1;
            self.binary.push(piece.to_floats());
        }
    }

    fn remove(&mut self, slot: Slot, vectors: &Vectors) {
        for (number, values) in vectors.values().chunks_exact(self.dimensions).enumerate() {
            let position = self.first_pieces[slot as usize] as usize + number;
            add_scaled(&mut self.sum, values, -self.pieces[position].scale);
            self.binary.remove(position);
            self.live_pieces -= 1;
        }
    }
}

fn add_scaled(sums: &mut [f32], values: &[i8], scale: f32) {
    for (sum, &value) in sums.iter_mut().zip(values) {
        *sum += f32::from(value) * scale;
    }
}

/// One index's vectors during a search.
pub struct VectorReader<'a> {
    rows: &'a [Vectors],
    layout: RwLockReadGuard<'a, Layout>,
}

impl VectorReader<'_> {
    pub fn live_pieces(&self) -> usize {
        self.layout.live_pieces
    }

    /// The sum of the live pieces, each at length 1.
    pub fn sum(&self) -> &[f32] {
        &self.layout.sum
    }

    #[inline]
    pub fn pieces(&self, slot: Slot) -> impl Iterator<Item = Piece<'_>> {
        let first = self.layout.first_pieces[slot as usize] as usize;
        self.rows[slot as usize]
            .values()
            .chunks_exact(self.layout.dimensions)
            .zip(&self.layout.pieces[first..])
            .map(|(values, info)| Piece {
                values,
                scale: info.scale,
            })
    }

    /// The cosine of a row's nearest piece with a vector that is not quantised.
    pub fn cosine_with_floats(&self, slot: Slot, vector: &[f32]) -> f32 {
        let length = floats::length(vector);
        self.pieces(slot)
            .map(|piece| floats::dot(&piece.to_floats(), vector) / length)
            .fold(-1.0, f32::max)
    }

    /// The `k` admitted rows with the highest cosines. In a large index, a binary scan picks up to
    /// `max_rescored` likely rows, and only those are compared exactly.
    pub fn top_k(
        &self,
        query: &UnitVector,
        k: usize,
        max_rescored: usize,
        admits: impl Fn(Slot) -> bool + Sync,
    ) -> Vec<Scored> {
        let layout = &*self.layout;
        if layout.live_pieces <= MAX_EXACT_VECTORS {
            return self.scan_exactly(query, k, admits);
        }
        let prefilter = Prefilter {
            binary: &layout.binary,
            k,
            max_rescored,
            slot_of: |position: u32| layout.pieces[position as usize].slot,
            admits,
        };
        self.rescore(query, k, &prefilter.run(query.to_floats()))
    }

    fn scan_exactly(
        &self,
        query: &UnitVector,
        k: usize,
        admits: impl Fn(Slot) -> bool,
    ) -> Vec<Scored> {
        let mut top = TopK::new(k);
        for slot in 0..self.rows.len() as Slot {
            if let Some(cosine) = self.best_cosine(slot, query) {
                top.push(cosine, slot, &admits);
            }
        }
        top.into_sorted()
    }

    /// `likely` has admitted rows with upper bounds on their cosines, the highest first.
    fn rescore(&self, query: &UnitVector, k: usize, likely: &[Scored]) -> Vec<Scored> {
        let mut top = TopK::new(k);
        for batch in likely.chunks(RESCORE_BATCH_ROWS) {
            if batch[0].score <= top.threshold() {
                break;
            }
            self.prefetch(batch);
            for row in batch {
                if let Some(cosine) = self.best_cosine(row.slot, query) {
                    top.push(cosine, row.slot, |_| true);
                }
            }
        }
        top.into_sorted()
    }

    /// Reads one byte of each cache line of these rows' vectors, so that the cache misses overlap.
    fn prefetch(&self, rows: &[Scored]) {
        let mut checksum = 0;
        for row in rows {
            let values = self.rows[row.slot as usize].values();
            for value in values.iter().step_by(CACHE_LINE_BYTES) {
                checksum ^= value;
            }
        }
        hint::black_box(checksum);
    }

    /// The cosine of a row's nearest piece, if it has vectors.
    #[inline]
    fn best_cosine(&self, slot: Slot, query: &UnitVector) -> Option<f32> {
        self.pieces(slot)
            .map(|piece| query.cosine(piece))
            .reduce(f32::max)
    }
}
