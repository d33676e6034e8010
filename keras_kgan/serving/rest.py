"""The JSON of TF Serving's predict route, to and from tensors."""

import base64
import json
from typing import Any

import numpy as np
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.serving import limits
from keras_kgan.serving.exported import ExportedSampler

MAX_BYTES = 2**24


def predict(model: ExportedSampler, body: bytes) -> bytes:
    """The answer to a request. A fault in it is a `ValueError` that names the cause."""
    request = _parsed(body)
    name = request.get("signature_name", "")
    if not isinstance(name, str):
        raise ValueError(f"'signature_name' must be a string, but is {_shown(name)}.")
    name = name or "serving_default"
    if name not in model.signatures:
        hint = _checks.suggestion(name[:100], model.signatures)
        raise ValueError(f"The model has no signature {_shown(name)}. {hint}")
    specs = model.inputs(name)
    rows = {key: _rows(request, key, sorted(specs)) for key in specs}
    if len(counts := {len(each) for each in rows.values()}) > 1:
        raise ValueError(f"The inputs {sorted(rows)} must have equally many rows.")
    if (count := counts.pop()) > (most := limits.rows_in_a_request(model.units)):
        raise ValueError(f"{count:,} rows are past this model's limit of {most:,}.")
    outputs = model.run(name, {key: _array(rows[key], key, spec) for key, spec in specs.items()})
    columns = {output: _listed(output, values) for output, values in outputs.items()}
    answer: Any = columns
    if len(columns) == 1:
        (answer,) = columns.values()
    elif "instances" in request:
        by_row = zip(*columns.values(), strict=True)
        answer = [dict(zip(columns, row, strict=True)) for row in by_row]
    wrapped = {"predictions" if "instances" in request else "outputs": answer}
    return json.dumps(wrapped, separators=(",", ":")).encode()


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"JSON Parse error: {error}.") from None
    if not isinstance(request, dict):
        raise ValueError('The request must be a JSON object, such as {"instances": [1, 2]}.')
    return request


def _rows(request: dict[str, Any], key: str, keys: list[str]) -> list[Any]:
    """One input's rows, from any of the four ways to write them."""
    is_by_row = "instances" in request
    if is_by_row == ("inputs" in request):
        raise ValueError("The request must have exactly one of 'instances' and 'inputs'.")
    rows = request[field := "instances" if is_by_row else "inputs"]
    has_named_rows = is_by_row and isinstance(rows, list) and rows and isinstance(rows[0], dict)
    if not is_by_row and isinstance(rows, dict):
        if key not in rows:
            raise ValueError(f"'inputs' lacks the named input '{key}'.")
        rows = rows[key]
    elif len(keys) > 1 and not has_named_rows:
        raise ValueError(f"This signature has several inputs, so name them: {keys}.")
    if not isinstance(rows, list) or not rows:
        raise ValueError(f"'{field}' must be a list of one or more {key}, but is {_shown(rows)}.")
    if has_named_rows:
        for index, row in enumerate(rows):
            if not isinstance(row, dict) or set(row) != set(keys):
                raise ValueError(f"Instance {index} must have just the keys {keys}: {_shown(row)}.")
        rows = [row[key] for row in rows]
    return rows


def _array(rows: list[Any], key: str, spec: tf.TensorSpec) -> np.ndarray:
    for index, row in enumerate(rows):
        if expected := _unmet(row, spec):
            raise ValueError(f"Row {index} of '{key}' must be {expected}, but is {_shown(row)}.")
    if spec.dtype == tf.string:
        return np.array([row.encode(errors="replace") for row in rows], object)
    return np.array(rows, spec.dtype.as_numpy_dtype)


def _unmet(row: Any, spec: tf.TensorSpec) -> str | None:
    """What a row of this input must be, if `row` is not that."""
    if spec.dtype == tf.string:
        return None if isinstance(row, str) else "a string"
    if spec.dtype.is_integer:
        return None if type(row) is int and -(2**63) <= row < 2**63 else "of type int64"
    if spec.shape.rank == 1:
        return None if _is_finite(row) else "a finite number"
    is_whole = isinstance(row, list) and len(row) == spec.shape[1]
    return (
        None
        if is_whole and all(map(_is_finite, row))
        else f"a list of {spec.shape[1]} finite numbers"
    )


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e30


def _listed(name: str, values: np.ndarray) -> list[Any]:
    if values.dtype != object:
        return values.tolist()
    if values.ndim > 1:
        return [_listed(name, each) for each in values]
    if name.endswith("_bytes"):
        return [{"b64": base64.b64encode(value).decode()} for value in values]
    return [value.decode() for value in values]
