//! Vectors in memory: an exact int8 scan, behind a one-bit scan when there are many.

use itertools::Itertools;
use simsimd::SpatialSimilarity;

use super::candidates::Best;
use super::index::Slot;
use super::signs::{self, Signs};
use crate::embed::Vectors;

/// Up to this many vectors are all compared exactly.
const EXACT: usize = 8192;
/// Of more, the one-bit scan passes on this many times their square root.
const SHORTLIST: f32 = 11.0;

/// A direction, as int8 values and what makes their length 1.
#[derive(Clone, Default)]
pub struct Unit {
    values: Vec<i8>,
    scale: f32,
}

fn dot(a: &[i8], b: &[i8]) -> f32 {
    <i8 as SpatialSimilarity>::dot(a, b).unwrap_or(0.0) as f32
}

fn inverse_length(values: &[i8]) -> f32 {
    1.0 / dot(values, values).sqrt().max(f32::MIN_POSITIVE)
}

impl Unit {
    pub fn new(values: &[i8]) -> Self {
        Self { values: values.into(), scale: inverse_length(values) }
    }

    pub fn towards(vector: Vec<f32>) -> Self {
        Self::new(Vectors::quantise(&[vector]).unwrap_or_default().values())
    }

    pub fn floats(&self) -> impl Iterator<Item = f32> {
        self.values.iter().map(|&value| f32::from(value) * self.scale)
    }

    pub fn dimensions(&self) -> usize {
        self.values.len()
    }

    /// The cosine with another direction.
    pub fn with(&self, other: &Self) -> f32 {
        self.cosine((&other.values, other.scale))
    }

    /// The cosine with one piece of a row.
    pub fn cosine(&self, (piece, scale): (&[i8], f32)) -> f32 {
        dot(&self.values, piece) * self.scale * scale
    }
}

/// The vectors of one index. They are shared with the rows; only their signs are copied.
#[derive(Default)]
pub struct Dense {
    rows: Vec<Vectors>,
    /// Built when first searched, since only a query says how long one vector is.
    layout: parking_lot::RwLock<Layout>,
}

/// What scans read, for every piece of every row.
#[derive(Default)]
pub struct Layout {
    dimensions: usize,
    /// Where each slot's pieces start.
    starts: Vec<u32>,
    pieces: Vec<Piece>,
    signs: Signs,
    /// How many pieces there were when the centre of `signs` was taken.
    centred_at: usize,
    /// The sum and the number of the live pieces, at length 1.
    pub sum: Vec<f32>,
    pub count: usize,
}

#[derive(Clone, Copy)]
struct Piece {
    slot: Slot,
    /// 0 once its row has changed.
    scale: f32,
}

impl Layout {
    fn add(&mut self, slot: Slot, vectors: &Vectors) {
        self.starts.resize(self.starts.len().max(slot as usize + 1), 0);
        self.starts[slot as usize] = self.pieces.len() as u32;
        for piece in vectors.values().chunks_exact(self.dimensions) {
            let scale = inverse_length(piece);
            self.pieces.push(Piece { slot, scale });
            self.tally(piece, scale);
            self.count += 1;
            self.signs.push(piece, scale);
        }
    }

    fn remove(&mut self, slot: Slot, vectors: &Vectors) {
        for (at, piece) in vectors.values().chunks_exact(self.dimensions).enumerate() {
            let scale = std::mem::take(&mut self.pieces[self.starts[slot as usize] as usize + at].scale);
            self.tally(piece, -scale);
            self.count -= 1;
        }
    }

    fn tally(&mut self, piece: &[i8], scale: f32) {
        self.sum.iter_mut().zip(piece).for_each(|(sum, &value)| *sum += f32::from(value) * scale);
    }
}

impl Dense {
    pub fn set(&mut self, slot: Slot, vectors: &Vectors) {
        self.rows.resize_with(self.rows.len().max(slot as usize + 1), Vectors::default);
        let (old, layout) = (std::mem::replace(&mut self.rows[slot as usize], vectors.clone()), self.layout.get_mut());
        if layout.dimensions > 0 && (old != *vectors || layout.starts.len() <= slot as usize) {
            layout.remove(slot, &old);
            layout.add(slot, vectors);
        }
    }

    /// Drops a layout whose centre was taken from too few of today's vectors.
    pub fn settle(&mut self) {
        let layout = self.layout.get_mut();
        if layout.pieces.len() > EXACT.max(layout.centred_at * 2) {
            *layout = Layout::default();
        }
    }

    /// These vectors, ready to be compared with ones of this length.
    pub fn space(&self, dimensions: usize) -> Space<'_> {
        if self.layout.read().dimensions != dimensions {
            let mut layout = Layout { dimensions, sum: vec![0.0; dimensions], ..Layout::default() };
            let sample = self
                .rows
                .iter()
                .step_by(self.rows.len() / 4096 + 1)
                .filter_map(|vectors| vectors.values().get(..dimensions));
            let count = sample.inspect(|piece| layout.tally(piece, inverse_length(piece))).count();
            layout.signs =
                Signs::around(layout.sum.iter_mut().map(|sum| std::mem::take(sum) / count.max(1) as f32).collect());
            self.rows.iter().zip(0..).for_each(|(vectors, slot)| layout.add(slot, vectors));
            layout.centred_at = layout.pieces.len();
            *self.layout.write() = layout;
        }
        Space { rows: &self.rows, layout: self.layout.read() }
    }
}

/// One index's vectors during a search.
pub struct Space<'a> {
    rows: &'a [Vectors],
    pub layout: parking_lot::RwLockReadGuard<'a, Layout>,
}

impl Space<'_> {
    /// A row's pieces, each with what makes its length 1.
    pub fn pieces(&self, slot: Slot) -> impl Iterator<Item = (&[i8], f32)> {
        let scales = self.layout.pieces[self.layout.starts[slot as usize] as usize..].iter().map(|piece| piece.scale);
        self.rows[slot as usize].values().chunks_exact(self.layout.dimensions).zip(scales)
    }

    /// The `count` admitted slots that lie furthest along `direction`, with how far. `query` is the
    /// point that they are near, which the one-bit scan needs.
    pub fn nearest(
        &self,
        query: &Unit,
        direction: &Unit,
        count: usize,
        admits: impl Fn(Slot) -> bool,
    ) -> Vec<(f32, Slot)> {
        let layout = &*self.layout;
        let mut best = Best::new(count);
        let exact = |slot| self.pieces(slot).map(|piece| direction.cosine(piece)).reduce(f32::max);
        if layout.count <= EXACT {
            for slot in 0..self.rows.len() as Slot {
                exact(slot).into_iter().for_each(|along| best.offer(along, slot, &admits));
            }
            return best.sorted();
        }
        let distances = layout.signs.distances(&query.values, query.scale);
        let wanted = ((layout.count as f32).sqrt() * SHORTLIST) as usize + count;
        let (mut reach, mut slots) = (wanted, Vec::new());
        // A filter may pass few of the nearest, and then the shortlist reaches further.
        while slots.len() < wanted * 3 / 4 && reach < distances.len() * 8 {
            let near = signs::within(&distances, signs::radius(&distances, reach)).into_iter();
            let live = near.map(|at| layout.pieces[at]).filter(|piece| piece.scale > 0.0).map(|piece| piece.slot);
            (slots, reach) = (live.dedup().filter(|&slot| admits(slot)).collect(), reach * 4);
        }
        for slots in slots.chunks(16) {
            // Reading a byte of each cache line first has the memory fetch them side by side.
            let lines = slots.iter().flat_map(|&slot| self.rows[slot as usize].values().iter().step_by(64));
            std::hint::black_box(lines.fold(0, |all, value| all ^ value));
            for &slot in slots {
                exact(slot).into_iter().for_each(|along| best.offer(along, slot, |_| true));
            }
        }
        best.sorted()
    }
}
