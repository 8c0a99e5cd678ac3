"""An image to detections, by an ONNX file."""
