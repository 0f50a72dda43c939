"""These victims lie on this machine, and are no PyTorch model: functions, scikit-learn and ONNX."""
