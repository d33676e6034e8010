"""Prints samples from TF Serving's gRPC port. It needs `pip install tensorflow-serving-api`."""

import argparse

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def predict(address: str, name: str, seeds: list[int]) -> dict[str, np.ndarray]:
    request = predict_pb2.PredictRequest()
    request.model_spec.name = name
    request.inputs["seeds"].CopyFrom(tf.make_tensor_proto(seeds, tf.int64))
    with grpc.insecure_channel(address, [("grpc.max_receive_message_length", -1)]) as channel:
        answer = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, 30)
    return {output: tf.make_ndarray(tensor) for output, tensor in answer.outputs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="+", type=int)
    parser.add_argument("--address", default="127.0.0.1:8500")
    parser.add_argument("--name", default="model")
    arguments = parser.parse_args()
    for output, values in predict(arguments.address, arguments.name, arguments.seeds).items():
        print(output, values.tolist())


if __name__ == "__main__":
    main()
