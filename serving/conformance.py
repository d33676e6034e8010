"""Checks that a server answers TF Serving's REST routes for an export. It needs only Python.

python serving/conformance.py http://127.0.0.1:8501 NAME
"""

import base64
import json
import math
import sys
import unittest
import urllib.error
import urllib.request
from typing import Any

SEEDS = [7, -1, 2**63 - 1, -(2**63)]


def call(url: str, body: Any = None) -> tuple[int, Any]:
    """A GET, or a POST with the content type that `curl -d` sends."""
    content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        answer = urllib.request.urlopen(url, content, timeout=60)
    except urllib.error.HTTPError as error:
        answer = error
    with answer:
        assert answer.headers.get_content_type() == "application/json"
        return answer.status, json.load(answer)


def same(one: Any, other: Any) -> bool:
    """Whether two samples agree to one pixel level, or to 1e-5."""
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, float):
        return math.isclose(one, other, rel_tol=1e-5, abs_tol=1e-5) or (
            math.isnan(one) and math.isnan(other)
        )
    return abs(one - other) <= 1 if isinstance(one, int) else one == other


class Conformance(unittest.TestCase):
    root: str
    name: str

    def setUp(self) -> None:
        self.url = f"{self.root}/v1/models/{self.name}"
        self.metadata = self.ok("/metadata")
        self.version = self.metadata["model_spec"]["version"]
        self.signatures = self.metadata["metadata"]["signature_def"]["signature_def"]

    def ok(self, path: str, body: Any = None) -> Any:
        status, answer = call(self.url + path, body)
        self.assertEqual(status, 200, answer)
        return answer

    def predictions(self, rows: list, signature: str = "") -> list:
        return self.ok(":predict", {"signature_name": signature, "instances": rows})["predictions"]

    def test_status(self) -> None:
        status = {"error_code": "OK", "error_message": ""}
        expected = {"version": self.version, "state": "AVAILABLE", "status": status}
        self.assertIn(expected, self.ok("")["model_version_status"])
        self.assertEqual(self.ok(f"/versions/{self.version}"), {"model_version_status": [expected]})

    def test_metadata(self) -> None:
        spec = {"name": self.name, "signature_name": "", "version": self.version}
        self.assertEqual(self.ok(f"/versions/{self.version}/metadata")["model_spec"], spec)
        seeds = self.signatures["serving_default"]["inputs"]["seeds"]
        shape = {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False}
        self.assertEqual((seeds["dtype"], seeds["tensor_shape"]), ("DT_INT64", shape))

    def test_a_seed_gives_one_sample_however_it_is_asked(self) -> None:
        rows = self.ok(":predict", {"instances": SEEDS})["predictions"]
        self.assertEqual(len(rows), len(SEEDS))
        self.assertFalse(same(rows[0], rows[1]))
        named = [{"seeds": seed} for seed in SEEDS]
        self.assertTrue(same(rows, self.predictions(named, "serving_default")))
        self.assertTrue(same(rows, [self.predictions([seed])[0] for seed in SEEDS]))
        names = self.signatures["serving_default"]["outputs"]
        columns = rows if len(names) == 1 else {name: [row[name] for row in rows] for name in names}
        for inputs in (SEEDS, {"seeds": SEEDS}):
            answer = self.ok(f"/versions/{self.version}:predict", {"inputs": inputs})
            self.assertTrue(same(answer, {"outputs": columns}))

    def test_latents_and_png(self) -> None:
        latents = self.predictions(SEEDS, "latents")
        self.assertTrue(same(self.predictions(latents, "from_latents"), self.predictions(SEEDS)))
        if "png" in self.signatures:
            for picture in self.predictions(SEEDS, "png") + self.predictions(
                latents, "png_from_latents"
            ):
                self.assertEqual(base64.b64decode(picture["b64"])[:4], b"\x89PNG")

    def test_errors(self) -> None:
        predict = f"{self.url}:predict"
        for expected, named, url, body in [
            (400, "JSON", predict, b'{"instances": [1'),
            (400, "object", predict, [1]),
            (400, "instances", predict, {}),
            (400, "instances", predict, {"instances": []}),
            (400, "instances", predict, {"instances": [1], "inputs": [1]}),
            (400, "int64", predict, {"instances": ["7"]}),
            (400, "int64", predict, {"instances": [1.5]}),
            (400, "int64", predict, {"instances": [True]}),
            (400, "int64", predict, {"inputs": [2**63]}),
            (400, "int64", predict, {"inputs": [None]}),
            (400, "seeds", predict, {"inputs": {"seed": [1]}}),
            (400, "absent", predict, {"signature_name": "absent", "instances": [1]}),
            (400, "Malformed", f"{self.url}:guess", {"instances": [1]}),
            (404, "absent", f"{self.root}/v1/models/absent:predict", {"instances": [1]}),
            (404, "absent", f"{self.root}/v1/models/absent", None),
            (404, "987654", f"{self.url}/versions/987654:predict", {"instances": [1]}),
        ]:
            status, answer = call(url, body)
            self.assertEqual((status, list(answer)), (expected, ["error"]), body)
            self.assertIn(named, answer["error"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    Conformance.root, Conformance.name = sys.argv[1].rstrip("/"), sys.argv[2]
    unittest.main(argv=sys.argv[:1])
