//! Embeddings as they are stored: one signed byte a dimension.

use std::sync::Arc;

use base64::Engine;
use schemars::JsonSchema;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::{ErrorKind, Result, limits};

fn base64() -> impl Engine {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return base64::engine::Simd::standard(base64::engine::general_purpose::PAD);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    base64::engine::general_purpose::STANDARD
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
        Ok(Self::from_bytes(
            &base64()
                .decode(String::deserialize(input)?)
                .map_err(D::Error::custom)?,
        ))
    }
}

/// A caller's own embedding. In JSON it is a list of numbers, or, which is faster, the base64 of
/// its little-endian 32-bit floats.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(with = "Written")]
pub struct Floats(pub Vec<f32>);

/// A list of numbers, or the base64 of little-endian 32-bit floats.
#[derive(JsonSchema)]
#[schemars(untagged, rename = "Vector")]
#[expect(dead_code, reason = "it only describes the JSON")]
enum Written {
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
        output.serialize_str(
            &base64().encode(
                self.0
                    .iter()
                    .flat_map(|value| value.to_le_bytes())
                    .collect::<Vec<_>>(),
            ),
        )
    }
}

impl<'de> Deserialize<'de> for Floats {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Floats {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a list of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, numbers: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(numbers)).map(Self)
    }

    fn visit_str<E: Error>(self, packed: &str) -> Result<Self, E> {
        match base64().decode(packed).map_err(E::custom)?.as_chunks() {
            (values, []) => Ok(Self(
                values
                    .iter()
                    .map(|&bytes| f32::from_le_bytes(bytes))
                    .collect(),
            )),
            _ => Err(E::custom(
                "the bytes of a vector are not whole 32-bit floats",
            )),
        }
    }
}

impl Vectors {
    /// Quantises vectors of one length.
    pub fn quantise(vectors: &[Vec<f32>]) -> Result<Self> {
        let mut values = Vec::with_capacity(vectors.iter().map(Vec::len).sum());
        for vector in vectors {
            limits::check("dimensions of a vector", vector.len(), limits::DIMENSIONS)?;
            // As integers, magnitudes keep their order, and what is not finite comes last.
            let peak = f32::from_bits(
                vector
                    .iter()
                    .fold(0, |peak, value| peak.max(value.abs().to_bits() as i32))
                    as u32,
            );
            if vector.is_empty() || vector.len() != vectors[0].len() || !peak.is_finite() {
                return Err(ErrorKind::Invalid
                    .error("vectors must be finite numbers, and all of one length"));
            }
            // Adding 1.5 × 2²³ leaves the rounded value in the low bits. `round` is a call for each
            // one.
            let peak = peak.max(f32::MIN_POSITIVE);
            values.extend(
                vector
                    .iter()
                    .map(|value| (value / peak * 127.0 + 12_582_912.0).to_bits() as i8),
            );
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
