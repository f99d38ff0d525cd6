"""The embedder: a child process that holds the model and the vectors. Only it imports numpy, onnxruntime and
tokenizers, so their start-up time and memory never burden the daemon."""

import os

# Each is read when its library is imported. onnxruntime would otherwise report its use to Microsoft.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
