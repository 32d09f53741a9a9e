"""all_logits.py MODEL: four tokens through llama.cpp's C API, from llama_get_logits and a sampler."""

import ctypes
import sys

import llama_cpp as api

llama = api.Llama(sys.argv[1], n_threads=1, n_threads_batch=1, verbose=False)
sampler = api.llama_sampler_chain_init(api.llama_sampler_chain_default_params())
api.llama_sampler_chain_add(sampler, api.llama_sampler_init_greedy())
tokens = llama.tokenize(b"Hello")
for _ in range(4):
    api.llama_decode(llama.ctx, api.llama_batch_get_one(fed := (api.llama_token * len(tokens))(*tokens), len(fed)))
    logits = api.llama_get_logits(llama.ctx)
    data = (api.llama_token_data * llama.n_vocab())(*((token, logits[token], 0) for token in range(llama.n_vocab())))
    candidates = api.llama_token_data_array(data, len(data), -1, False)
    api.llama_sampler_apply(sampler, ctypes.byref(candidates))
    tokens = [data[candidates.selected].id]
