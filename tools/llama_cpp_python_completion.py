"""Completes a prompt with llama-cpp-python, taking the same flags as llama-completion."""

import argparse

from llama_cpp import Llama


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-m", "--model", required=True)
    parser.add_argument("-p", "--prompt", required=True)
    parser.add_argument("-n", "--predict", type=int, default=64)
    parser.add_argument("-c", "--ctx-size", type=int, default=512)
    parser.add_argument("-s", "--seed", type=int, default=1)
    parser.add_argument("-t", "--threads", type=int)
    parser.add_argument("--temp", type=float, default=0.8)
    parser.add_argument("--ignore-eos", action="store_true")
    options = parser.parse_args()

    llama = Llama(options.model, n_ctx=options.ctx_size, seed=options.seed, n_threads=options.threads, verbose=False)
    print(options.prompt, end="", flush=True)
    tokens = llama.generate(llama.tokenize(options.prompt.encode()), temp=options.temp)
    for _, token in zip(range(options.predict), tokens, strict=False):
        if token == llama.token_eos() and not options.ignore_eos:
            break
        print(llama.detokenize([token]).decode(errors="replace"), end="", flush=True)
    print()


if __name__ == "__main__":
    main()
