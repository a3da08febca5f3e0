//! Python's values as JSON. The `json` module would take longer over an import's vectors than the
//! store does.

use base64::Engine;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

/// Deeper than any request may be, so only a value that contains itself gets here.
const DEPTH: usize = 200;

/// The bytes of little-endian 32-bit floats.
#[pyclass(frozen, module = "memcore._native")]
pub struct Vector(Py<PyBytes>);

#[pymethods]
impl Vector {
    #[new]
    fn new(floats: Py<PyBytes>) -> Self {
        Self(floats)
    }
}

/// `plain` turns a value of any other type into one that JSON has.
pub fn encode(value: &Bound<PyAny>, plain: &Bound<PyAny>) -> PyResult<String> {
    let mut json = String::new();
    write(value, plain, 0, &mut json).map(|()| json)
}

fn write(
    value: &Bound<PyAny>,
    plain: &Bound<PyAny>,
    depth: usize,
    json: &mut String,
) -> PyResult<()> {
    if depth > DEPTH {
        return Err(PyValueError::new_err(
            "the value is nested too deeply, or contains itself",
        ));
    } else if let Ok(text) = value.cast::<PyString>() {
        *json += &quoted(text.to_str()?)?;
    } else if let Ok(fields) = value.cast::<PyDict>() {
        json.push('{');
        // A copy, since `plain` could let another thread change it.
        for (at, (name, value)) in fields.copy()?.iter().enumerate() {
            let name = encode(&name, plain)?;
            json.extend([
                if at > 0 { "," } else { "" },
                &if name.starts_with('"') {
                    name
                } else {
                    quoted(&name)?
                },
                ":",
            ]);
            write(&value, plain, depth + 1, json)?;
        }
        json.push('}');
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        json.push('[');
        for (at, item) in value.try_iter()?.enumerate() {
            json.extend((at > 0).then_some(','));
            write(&item?, plain, depth + 1, json)?;
        }
        json.push(']');
    } else if let Ok(vector) = value.cast::<Vector>() {
        json.push('"');
        *json += &base64().encode(vector.get().0.as_bytes(value.py()));
        json.push('"');
    } else if value.is_none() {
        *json += "null";
    } else if let Ok(flag) = value.cast::<PyBool>() {
        *json += if flag.is_true() { "true" } else { "false" };
    } else if value.is_instance_of::<PyInt>() {
        *json += &value.extract::<i128>()?.to_string();
    } else if let Ok(number) = value.cast::<PyFloat>() {
        *json += &format!("{:?}", number.value());
    } else {
        write(&plain.call1((value,))?, plain, depth + 1, json)?;
    }
    Ok(())
}

fn base64() -> impl Engine {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return base64::engine::Simd::standard(base64::engine::general_purpose::PAD);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    base64::engine::general_purpose::STANDARD
}

fn quoted(text: &str) -> PyResult<String> {
    serde_json::to_string(text).map_err(|error| PyValueError::new_err(error.to_string()))
}
