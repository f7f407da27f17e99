"""Write a model as ONNX, with a script that runs it."""
