"""Makes model files: generated ones with the standard library alone, and real ones with `pip-demo.txt`."""

# The exit status of `modelkit.convert` when the hub fails, as opposed to the conversion.
HUB_UNAVAILABLE = 3
