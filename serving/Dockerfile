# From the checkout's root, with an export in exports/clothes:
#   docker build -f serving/Dockerfile --build-arg EXPORT=exports/clothes -t clothes .
#   docker run --rm -p 127.0.0.1:8500:8500 -p 127.0.0.1:8501:8501 clothes
FROM tensorflow/serving:2.20.0
ARG EXPORT=exports/model
COPY ${EXPORT} /models/model
COPY serving/models.config serving/batching.config /config/
# The image's entry point adds this to its ports: 8500 for gRPC and 8501 for REST.
# Batching stays off. A batch has one status, so one client's bad condition would fail the others'
# requests, and its message would show them that condition.
CMD ["--model_config_file=/config/models.config"]
