//! Vectors in memory: an exact int8 scan, behind a one-bit scan when there are many.

use simsimd::SpatialSimilarity;

use super::candidates::Best;
use super::index::Slot;
use super::shortlist::Shortlist;
use super::signs;
use super::signs::Signs;
use crate::model::Vectors;

/// Up to this many vectors are all compared exactly.
const EXACT: usize = 8192;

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

fn floats(values: &[i8], scale: f32) -> Vec<f32> {
    values
        .iter()
        .map(|&value| f32::from(value) * scale)
        .collect()
}

impl Unit {
    pub fn new(values: &[i8]) -> Self {
        Self {
            values: values.into(),
            scale: inverse_length(values),
        }
    }

    pub fn towards(vector: Vec<f32>) -> Self {
        Self::new(Vectors::quantise(&[vector]).unwrap_or_default().values())
    }

    pub fn floats(&self) -> Vec<f32> {
        floats(&self.values, self.scale)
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
    /// How many pieces there were when the axis of `signs` was taken.
    centred_at: usize,
    /// The sum and the number of the live pieces, at length 1.
    pub sum: Vec<f32>,
    pub count: usize,
}

#[derive(Clone, Copy)]
struct Piece {
    slot: Slot,
    scale: f32,
}

impl Layout {
    fn add(&mut self, slot: Slot, vectors: &Vectors) {
        self.starts
            .resize(self.starts.len().max(slot as usize + 1), 0);
        self.starts[slot as usize] = self.pieces.len() as u32;
        for piece in vectors.values().chunks_exact(self.dimensions) {
            let scale = inverse_length(piece);
            self.pieces.push(Piece { slot, scale });
            self.tally(piece, scale);
            self.count += 1;
            self.signs.push(floats(piece, scale));
        }
    }

    fn remove(&mut self, slot: Slot, vectors: &Vectors) {
        for (at, piece) in vectors.values().chunks_exact(self.dimensions).enumerate() {
            let place = self.starts[slot as usize] as usize + at;
            self.tally(piece, -self.pieces[place].scale);
            self.signs.remove(place);
            self.count -= 1;
        }
    }

    fn tally(&mut self, piece: &[i8], scale: f32) {
        self.sum
            .iter_mut()
            .zip(piece)
            .for_each(|(sum, &value)| *sum += f32::from(value) * scale);
    }
}

impl Dense {
    pub fn set(&mut self, slot: Slot, vectors: &Vectors) {
        self.rows
            .resize_with(self.rows.len().max(slot as usize + 1), Vectors::default);
        let (old, layout) = (
            std::mem::replace(&mut self.rows[slot as usize], vectors.clone()),
            self.layout.get_mut(),
        );
        if layout.dimensions > 0 && (old != *vectors || layout.starts.len() <= slot as usize) {
            layout.remove(slot, &old);
            layout.add(slot, vectors);
        }
    }

    /// Drops a layout whose axis was taken from too few of today's vectors.
    pub fn settle(&mut self) {
        let layout = self.layout.get_mut();
        if layout.pieces.len() > EXACT.max(layout.centred_at * 2) {
            *layout = Layout::default();
        }
    }

    /// Whether a search with a vector of this length can start at once.
    pub fn is_laid_out(&self, dimensions: usize) -> bool {
        dimensions == 0
            || self
                .layout
                .try_read()
                .is_some_and(|layout| layout.dimensions == dimensions)
    }

    /// These vectors, ready to be compared with ones of this length.
    pub fn space(&self, dimensions: usize) -> Space<'_> {
        if self.layout.read().dimensions != dimensions {
            let mut layout = Layout {
                dimensions,
                sum: vec![0.0; dimensions],
                ..Layout::default()
            };
            let sample = self
                .rows
                .iter()
                .step_by(self.rows.len() / 4096 + 1)
                .filter_map(|vectors| vectors.values().get(..dimensions));
            sample.for_each(|piece| layout.tally(piece, inverse_length(piece)));
            layout.signs = Signs::around(layout.sum.iter_mut().map(std::mem::take).collect());
            self.rows
                .iter()
                .zip(0..)
                .for_each(|(vectors, slot)| layout.add(slot, vectors));
            layout.centred_at = layout.pieces.len();
            *self.layout.write() = layout;
        }
        Space {
            rows: &self.rows,
            layout: self.layout.read(),
        }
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
        let scales = self.layout.pieces[self.layout.starts[slot as usize] as usize..]
            .iter()
            .map(|piece| piece.scale);
        self.rows[slot as usize]
            .values()
            .chunks_exact(self.layout.dimensions)
            .zip(scales)
    }

    /// The cosine of a row's nearest piece with `vector`.
    pub fn cosine(&self, slot: Slot, vector: &[f32]) -> f32 {
        let length = signs::dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
        self.pieces(slot)
            .map(|(piece, scale)| signs::dot(&floats(piece, scale), vector) / length)
            .fold(-1.0, f32::max)
    }

    /// The `count` admitted slots that lie furthest along `direction`, with how far. Of many, no
    /// more than the `effort` likeliest are compared exactly.
    pub fn nearest(
        &self,
        direction: &Unit,
        count: usize,
        effort: usize,
        admits: impl Fn(Slot) -> bool + Sync,
    ) -> Vec<(f32, Slot)> {
        let (layout, mut best) = (&*self.layout, Best::new(count));
        let exact = |slot| {
            self.pieces(slot)
                .map(|piece| direction.cosine(piece))
                .reduce(f32::max)
        };
        if layout.count <= EXACT {
            for slot in 0..self.rows.len() as Slot {
                exact(slot)
                    .into_iter()
                    .for_each(|along| best.offer(along, slot, &admits));
            }
            return best.sorted();
        }
        let slot_of = |place: u32| layout.pieces[place as usize].slot;
        let likely = Shortlist {
            signs: &layout.signs,
            count,
            effort,
            slot_of,
            admits,
        }
        .draw(direction.floats());
        for some in likely.chunks(16) {
            if some[0].0 <= best.floor() {
                break;
            }
            // Reading a byte of each cache line first has the memory fetch them side by side.
            let lines = some
                .iter()
                .flat_map(|&(_, slot)| self.rows[slot as usize].values().iter().step_by(64));
            std::hint::black_box(lines.fold(0, |all, value| all ^ value));
            for &(_, slot) in some {
                exact(slot)
                    .into_iter()
                    .for_each(|along| best.offer(along, slot, |_| true));
            }
        }
        best.sorted()
    }
}
