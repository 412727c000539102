# The reference libraries, peers and linters of scripts/test, scripts/lint and bench/run.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy
  - gguf=0.17
  - llama.cpp=*=cpu*
  - pytorch-cpu
  - safetensors
  - ml_dtypes
  - transformers=4.57
  - compressed-tensors=0.14
  - accelerate
  - sentencepiece
  - mlx
  - matplotlib-base
  - pytest
  - ruff
  - mypy
  - golangci-lint=2.12
