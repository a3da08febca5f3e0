//! Embeddings as they are stored: one signed byte a dimension.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ErrorKind, Result, limits};

/// The embeddings of one record's pieces, end to end. Each is scaled to fill the range of a byte,
/// which keeps its direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Vectors(Arc<[i8]>);

impl Vectors {
    /// Quantises vectors of one length.
    pub fn quantise(vectors: &[Vec<f32>]) -> Result<Self> {
        let mut values = Vec::with_capacity(vectors.iter().map(Vec::len).sum());
        for vector in vectors {
            limits::check("dimensions of a vector", vector.len(), limits::DIMENSIONS)?;
            if vector.is_empty() || vector.len() != vectors[0].len() || !vector.iter().all(|value| value.is_finite()) {
                return Err(ErrorKind::Invalid.error("vectors must be finite numbers, and all of one length"));
            }
            let peak = vector.iter().fold(f32::MIN_POSITIVE, |peak, value| peak.max(value.abs()));
            values.extend(vector.iter().map(|value| (value / peak * 127.0).round() as i8));
        }
        Ok(Self(values.into()))
    }

    /// Reads what [`as_bytes`](Self::as_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytemuck::cast_slice(bytes).into())
    }

    /// The values, for storing.
    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// The values.
    pub fn values(&self) -> &[i8] {
        &self.0
    }

    /// Whether there are none yet.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
