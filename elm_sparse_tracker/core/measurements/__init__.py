"""The models that each give a box and named cues. None of them knows another."""
