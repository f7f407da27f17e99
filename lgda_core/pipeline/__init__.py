"""The stages from a file to a scored model. Start with pipeline.py."""
