"""The one call for a transformers model. It is apart from the work, so that importing pertoken imports no torch."""

import sys
from typing import TypeVar

from pertoken import _switch

Model = TypeVar("Model")


def instrument(model: Model) -> Model:
    """Makes a Hugging Face transformers model record steps, module times and reads. Returns the model.

    It records while pertoken is on, as in `profile()`. Calling it again changes nothing, and `pertoken run` needs no
    such call.
    """
    if "transformers" not in sys.modules or "torch" not in sys.modules:
        raise TypeError(f"expected a transformers model that can generate, not {type(model).__name__}")
    from pertoken._engines import transformers_models

    generating = transformers_models.generating_model_in(model)
    if "_pertoken._engines.transformers_models" not in sys.modules:
        transformers_models.follow(generating)
        _switch.before_block_ends.add(transformers_models.finish_loop)
    return model
