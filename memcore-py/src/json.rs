//! Python's values as JSON. The `json` module would take longer over an import's vectors than the
//! store does.

use base64::Engine;
use base64::engine::general_purpose;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

/// Deeper than any request may be, so only a value that contains itself gets here.
const MAX_DEPTH: usize = 200;

/// The bytes of little-endian 32-bit floats.
#[pyclass(frozen, module = "memcore._native")]
pub struct Vector {
    floats: Py<PyBytes>,
}

#[pymethods]
impl Vector {
    #[new]
    fn new(floats: Py<PyBytes>) -> Self {
        Self { floats }
    }
}

/// `convert` turns a value of any other type into one that JSON has.
pub fn encode(value: &Bound<PyAny>, convert: &Bound<PyAny>) -> PyResult<String> {
    let mut encoder = Encoder {
        convert,
        json: String::new(),
    };
    encoder.write_value(value, 0)?;
    Ok(encoder.json)
}

struct Encoder<'a, 'py> {
    convert: &'a Bound<'py, PyAny>,
    json: String,
}

impl Encoder<'_, '_> {
    fn write_value(&mut self, value: &Bound<PyAny>, depth: usize) -> PyResult<()> {
        if depth > MAX_DEPTH {
            let message = "the value is nested too deeply, or contains itself";
            return Err(PyValueError::new_err(message));
        }
        if let Ok(text) = value.cast::<PyString>() {
            self.json += &quote(text.to_str()?)?;
        } else if let Ok(fields) = value.cast::<PyDict>() {
            self.write_object(fields, depth)?;
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            self.write_array(value, depth)?;
        } else if let Ok(vector) = value.cast::<Vector>() {
            self.write_base64(vector.get().floats.as_bytes(value.py()));
        } else if value.is_none() {
            self.json += "null";
        } else if let Ok(flag) = value.cast::<PyBool>() {
            // A `bool` is an `int` too, so this comes first.
            self.json += if flag.is_true() { "true" } else { "false" };
        } else if value.is_instance_of::<PyInt>() {
            self.json += &value.extract::<i128>()?.to_string();
        } else if let Ok(number) = value.cast::<PyFloat>() {
            self.json += &format!("{:?}", number.value());
        } else {
            let converted = self.convert.call1((value,))?;
            self.write_value(&converted, depth + 1)?;
        }
        Ok(())
    }

    fn write_object(&mut self, fields: &Bound<PyDict>, depth: usize) -> PyResult<()> {
        self.json.push('{');
        // It works on a copy, since `convert` could let another thread change the original.
        for (index, (key, value)) in fields.copy()?.iter().enumerate() {
            if index > 0 {
                self.json.push(',');
            }
            self.write_key(&key)?;
            self.json.push(':');
            self.write_value(&value, depth + 1)?;
        }
        self.json.push('}');
        Ok(())
    }

    /// JSON has only strings as keys, so any other key is written as the text of its JSON.
    fn write_key(&mut self, key: &Bound<PyAny>) -> PyResult<()> {
        let key = encode(key, self.convert)?;
        if key.starts_with('"') {
            self.json += &key;
        } else {
            self.json += &quote(&key)?;
        }
        Ok(())
    }

    fn write_array(&mut self, items: &Bound<PyAny>, depth: usize) -> PyResult<()> {
        self.json.push('[');
        for (index, item) in items.try_iter()?.enumerate() {
            if index > 0 {
                self.json.push(',');
            }
            self.write_value(&item?, depth + 1)?;
        }
        self.json.push(']');
        Ok(())
    }

    fn write_base64(&mut self, bytes: &[u8]) {
        self.json.push('"');
        self.json += &base64_engine().encode(bytes);
        self.json.push('"');
    }
}

fn base64_engine() -> impl Engine {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return base64::engine::Simd::standard(general_purpose::PAD);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    general_purpose::STANDARD
}

fn quote(text: &str) -> PyResult<String> {
    serde_json::to_string(text).map_err(|error| PyValueError::new_err(error.to_string()))
}
