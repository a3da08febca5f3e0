//! Embeddings as they are stored: one signed byte a dimension.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose;
use schemars::JsonSchema;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::{ErrorKind, Result, limits};

fn base64() -> impl Engine {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return base64::engine::Simd::standard(general_purpose::PAD);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    general_purpose::STANDARD
}

/// The embeddings of one record's pieces, end to end. Each is scaled to fill the range of a byte,
/// which keeps its direction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vectors(Arc<[i8]>);

impl Serialize for Vectors {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(&base64().encode(self.as_bytes()))
    }
}

impl<'de> Deserialize<'de> for Vectors {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let encoded = String::deserialize(input)?;
        let bytes = base64().decode(encoded).map_err(D::Error::custom)?;
        Ok(Self::from_bytes(&bytes))
    }
}

/// A caller's own embedding. In JSON it is a list of numbers, or, which is faster, the base64 of
/// its little-endian 32-bit floats.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(with = "FloatsSchema")]
pub struct Floats(pub Vec<f32>);

/// A list of numbers, or the base64 of little-endian 32-bit floats.
#[derive(JsonSchema)]
#[schemars(untagged, rename = "Vector")]
#[expect(dead_code, reason = "it only describes the JSON")]
enum FloatsSchema {
    Packed(String),
    Numbers(Vec<f32>),
}

impl From<Vec<f32>> for Floats {
    fn from(values: Vec<f32>) -> Self {
        Self(values)
    }
}

impl Serialize for Floats {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let bytes: Vec<u8> = self
            .0
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        output.serialize_str(&base64().encode(bytes))
    }
}

impl<'de> Deserialize<'de> for Floats {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Floats {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, numbers: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(numbers)).map(Self)
    }

    fn visit_str<E: Error>(self, packed: &str) -> Result<Self, E> {
        let bytes = base64().decode(packed).map_err(E::custom)?;
        let (floats, remainder) = bytes.as_chunks();
        if !remainder.is_empty() {
            return Err(E::custom(
                "the bytes of a vector are not whole 32-bit floats",
            ));
        }
        Ok(Self(
            floats.iter().copied().map(f32::from_le_bytes).collect(),
        ))
    }
}

impl Vectors {
    /// Quantises vectors of one length.
    pub fn quantise(vectors: &[Vec<f32>]) -> Result<Self> {
        let mut values = Vec::with_capacity(vectors.iter().map(Vec::len).sum());
        for vector in vectors {
            limits::check(
                "dimensions of a vector",
                vector.len(),
                limits::MAX_DIMENSIONS,
            )?;
            let peak = largest_magnitude(vector);
            if vector.is_empty() || vector.len() != vectors[0].len() || !peak.is_finite() {
                return Err(ErrorKind::Invalid
                    .error("vectors must be finite numbers, and all of one length"));
            }
            let peak = peak.max(f32::MIN_POSITIVE);
            values.extend(vector.iter().map(|value| round_to_i8(value / peak * 127.0)));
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

/// The largest absolute value in `vector`. It is not finite if any of the values is not.
fn largest_magnitude(vector: &[f32]) -> f32 {
    // As integers, the bits of magnitudes keep their order, and infinity and NaN come last.
    let largest_bits = vector.iter().fold(0, |largest, value| {
        largest.max(value.abs().to_bits() as i32)
    });
    f32::from_bits(largest_bits as u32)
}

/// Rounds a value between -127 and 127. `f32::round` would cost a function call for each value.
#[inline]
fn round_to_i8(value: f32) -> i8 {
    /// 1.5 × 2²³. Adding this leaves the rounded value in the low bits of the sum.
    const ROUNDING_BIAS: f32 = 12_582_912.0;
    (value + ROUNDING_BIAS).to_bits() as i8
}
