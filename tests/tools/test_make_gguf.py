import hashlib

import pytest

from devkit import models


# Seeded output, op counts and measured figures elsewhere depend on these exact files.
@pytest.mark.parametrize(
    ("arguments", "sha256"),
    [
        ("tiny", "b9dedd5ab926c3ff"),
        ("moe", "8962b7b46c98a67b"),
        ("tiny --type f16 --seed 3", "5371402eded2b4a4"),
        ("tiny --type q4_0 --tied", "913c5385f70b9373"),
        ("small --layers 2 --vocab 4096", "2b1e325fa90fc84e"),
    ],
)
def test_generated_models_keep_their_bytes(arguments, sha256):
    assert hashlib.sha256(models.generated(*arguments.split()).read_bytes()).hexdigest().startswith(sha256)
