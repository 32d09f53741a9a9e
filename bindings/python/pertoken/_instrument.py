"""The one call for a transformers model. It is apart from the work, so that importing pertoken imports no torch."""

import sys
from typing import TypeVar

Model = TypeVar("Model")


def instrument(model: Model) -> Model:
    """Makes `generate` of a Hugging Face transformers model record steps, module times and reads. Returns the model.

    It records while pertoken is on, as in `profile()` or under `pertoken run`. Calling it again changes nothing.
    """
    if "transformers" not in sys.modules or "torch" not in sys.modules:
        raise TypeError(f"expected a transformers model that can generate, not {type(model).__name__}")
    from pertoken import _transformers

    _transformers.instrument(model)
    return model
