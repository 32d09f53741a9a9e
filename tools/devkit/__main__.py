"""The command line of `./dev`."""

import argparse
import sys

from devkit import apt, bench, cmake, demo, lint, mac_check, manual, newest, prepare, stages
from devkit.shell import DevError

# The groups of Debian packages that a preset needs, where that is not just "build" and "test".
PRESET_PACKAGES = {"release": ("build",), "bench": ("build", "test", "bench")}


def build(presets: list[str]) -> None:
    for preset in presets:
        apt.install(*PRESET_PACKAGES.get(preset, ("build", "test")))
        cmake.build(preset)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="./dev",
        description="Each verb installs what it needs.",
        epilog="Downloads, environments and models are kept in $PERTOKEN_DEV_CACHE, by default ~/.cache/pertoken-dev.",
    )
    verbs = top.add_subparsers(required=True, metavar="VERB")

    verb = verbs.add_parser("demo", help="profile llama.cpp on a real model")
    verb.set_defaults(job=lambda _: demo.main())

    verb = verbs.add_parser("build", help="build CMake presets into build/PRESET")
    verb.add_argument("presets", nargs="*", default=["dev"], metavar="PRESET", help="default: dev")
    verb.set_defaults(job=lambda options: build(options.presets))

    verb = verbs.add_parser(
        "test",
        help="run the tests",
        usage="./dev test [STAGE... [ctest or pytest arguments]]",
        description="stages:\n"
        + "\n".join(f"  {name:10}{stage.summary}" for name, stage in stages.STAGES.items())
        + f"\n\nWith no stage it runs {' and '.join(stages.MAIN)}. `rest` is the others, and `all` is every one.",
        epilog="examples:\n  ./dev test unit -R Ledger\n  ./dev test e2e -k server",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    verb.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    verb.set_defaults(job=lambda options: stages.main(options.words))

    verb = verbs.add_parser("lint", help="check formatting, lint and types")
    verb.add_argument("--fix", action="store_true", help="reformat, and apply ruff's safe fixes")
    verb.add_argument("paths", nargs="*", metavar="PATH", help="default: the whole checkout")
    verb.set_defaults(job=lambda options: lint.main(options.paths, options.fix))

    verb = verbs.add_parser("bench", help="run benchmarks/bench_NAME.py")
    verb.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    verb.set_defaults(job=lambda options: bench.main(options.names))

    verb = verbs.add_parser("newest", help="test the newest release of each engine, and say what broke")
    verb.add_argument("names", nargs="*", metavar="ENGINE", help=f"default: {', '.join(newest.ENGINES)}")
    verb.set_defaults(job=lambda options: newest.main(options.names))

    verb = verbs.add_parser("mac", help="on a Mac, check pertoken's figures against llama.cpp's and MLX's on Metal")
    verb.set_defaults(job=lambda _: mac_check.main())

    verb = verbs.add_parser("manual", help="renew the README's output and picture, and the reference of the commands")
    verb.set_defaults(job=lambda _: manual.main())

    verb = verbs.add_parser("setup", help="install everything for testing, linting and benchmarks now")
    verb.set_defaults(job=lambda _: prepare.everything())
    return top


def main() -> int:
    options, unknown = parser().parse_known_args()
    if unknown and "words" in options:  # a filter with no stage, which the stages explain better than argparse
        options.words = unknown + options.words
    elif unknown:
        parser().error(f"unrecognized arguments: {' '.join(unknown)}")
    try:
        options.job(options)
    except (DevError, OSError) as error:
        print(f"dev: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
