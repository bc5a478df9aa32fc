"""The Python API, on the same decoders as the stages. `espnet_cot.load` picks the class for a model folder."""
