"""The pretrained network of the preset hybrid. onnxruntime is imported on first use."""
