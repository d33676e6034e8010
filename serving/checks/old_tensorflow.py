"""Checks the configuration and some exports with TF Serving's own protos, in an older TensorFlow.

scripts/check-oldest runs it where keras-kgan is not installed.
"""

import concurrent.futures
import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config import model_server_config_pb2

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent))

import grpc_client  # noqa: E402


class StandIn(prediction_service_pb2_grpc.PredictionServiceServicer):
    """Answers a `PredictRequest` from an export, so that the gRPC client has a peer."""

    def __init__(self, version: Path) -> None:
        self.model = tf.saved_model.load(str(version))

    def Predict(self, request, context):
        signature = self.model.signatures[request.model_spec.signature_name or "serving_default"]
        outputs = signature(
            **{k: tf.constant(tf.make_ndarray(v)) for k, v in request.inputs.items()}
        )
        tensors = {name: tf.make_tensor_proto(value.numpy()) for name, value in outputs.items()}
        return predict_pb2.PredictResponse(outputs=tensors)


def check_configuration() -> None:
    text = (HERE.parent / "models.config").read_text()
    models = text_format.Parse(text, model_server_config_pb2.ModelServerConfig())
    assert models.model_config_list.config[0].base_path in (HERE.parent / "Dockerfile").read_text()


def check_warm_up(version: Path, server: StandIn) -> None:
    records = tf.data.TFRecordDataset(str(version / "assets.extra/tf_serving_warmup_requests"))
    logs = [prediction_log_pb2.PredictionLog.FromString(record.numpy()) for record in records]
    requests = [log.predict_log.request for log in logs]
    assert {each.model_spec.signature_name for each in requests} == set(server.model.signatures)
    assert all(server.Predict(request, None).outputs for request in requests)


def over_grpc(server: StandIn, seeds: list[int]) -> dict[str, list]:
    peer = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(server, peer)
    port = peer.add_insecure_port("127.0.0.1:0")
    peer.start()
    outputs = grpc_client.predict(f"127.0.0.1:{port}", "model", seeds)
    peer.stop(None)
    return {name: values.tolist() for name, values in outputs.items()}


def built_loader(folder: str) -> Path:
    libraries, program = tf.sysconfig.get_lib(), Path(folder, "load")
    flags = [*tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags(), "-w", "-DNDEBUG"]
    flags += [f"-Wl,-rpath,{libraries}", "-Wl,--allow-shlib-undefined"]
    # This library only registers the session's implementation, so the linker would drop it.
    flags += ["-Wl,--no-as-needed", "-l:libtensorflow_cc.so.2"]
    subprocess.run(["g++", HERE / "load.cc", "-o", program, *flags], check=True)
    return program


def through_loader(program: Path, version: Path, seeds: list[int]) -> dict[str, list]:
    subprocess.run([program, version, program.parent, *map(str, seeds)], check=True)
    outputs = {}
    for path in program.parent.glob("*.tensor"):
        tensor = tf.compat.v1.make_tensor_proto(0).FromString(path.read_bytes())
        outputs[path.stem] = tf.make_ndarray(tensor).tolist()
        path.unlink()
    return outputs


def assert_same(outputs: dict[str, list], expected: dict[str, list]) -> None:
    assert outputs.keys() == expected.keys(), (outputs.keys(), expected.keys())
    for name, values in expected.items():
        if isinstance(values[0], str):
            assert [text.decode() for text in outputs[name]] == values, name
        else:
            np.testing.assert_allclose(
                outputs[name], values, atol=1 if np.ndim(values) > 2 else 1e-5
            )


def main() -> None:
    assert importlib.util.find_spec("keras_kgan") is None
    check_configuration()
    with tempfile.TemporaryDirectory() as scratch:
        program = built_loader(scratch)
        for kind in ("points", "images", "table"):
            version = Path(sys.argv[1], kind, "1")
            expected = json.loads((version.parent / "expected.json").read_text())
            server = StandIn(version)
            check_warm_up(version, server)
            assert_same(over_grpc(server, expected["seeds"]), expected["outputs"])
            assert_same(through_loader(program, version, expected["seeds"]), expected["outputs"])
            print(f"{kind}: warm-up, gRPC and LoadSavedModel agree in TensorFlow {tf.__version__}")


if __name__ == "__main__":
    main()
