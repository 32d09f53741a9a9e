#include "engine.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <stdexcept>

namespace moe {

Engine::Engine(const std::string& model_path)
    : file_(model_path), graph_(build_graph(state_.as<float>())), resident_(resident_bytes), logits_(vocabulary) {
    if (file_.read(0, std::as_writable_bytes(std::span{resident_})) != int64_t{resident_bytes}) {
        throw std::runtime_error("cannot read " + model_path);
    }
    std::ranges::copy(resident_, weights_.as<int8_t>().begin());
    gpu_.bind(0, weights_.handle());
    gpu_.bind(1, state_.handle());
    reallocate_cache();
}

void Engine::reallocate_cache() {
    PERTOKEN_SPAN(alloc, "allocate key-value cache");
    auto fresh = std::make_unique<Buffer>(gpu_, cache_size * sizeof(float));
    if (cache_) {
        std::ranges::copy(cache_->as(), fresh->as().begin());
    } else {
        std::ranges::fill(fresh->as(), std::byte{});
    }
    programs_.clear();
    gpu_.bind(2, fresh->handle());
    cache_ = std::move(fresh);
}

Engine::Programs& Engine::programs(bool one_op_each) {
    // Under `pertoken run --every N`, most steps run commands that have no timestamps in them.
    const bool timed = pertoken::ops_wanted();
    const auto [entry, is_new] = programs_.try_emplace({one_op_each, timed});
    if (!is_new) return entry->second;
    PERTOKEN_SPAN(encode, "record commands");
    for (size_t stage = 0; stage < graph_.size(); ++stage) {
        const std::span<const Op> ops = graph_[stage];
        const size_t together = one_op_each ? 1 : ops.size();
        for (size_t i = 0; i < ops.size(); i += together) {
            entry->second[stage].emplace_back(gpu_, queue_, ops.subspan(i, together), timed);
        }
    }
    return entry->second;
}

Engine::Ranking Engine::rank_experts(uint32_t layer) const {
    Ranking ranking{};
    for (size_t expert = 0; expert < experts; ++expert) {
        const int8_t* row = &resident_[router_at(layer) + expert * width];
        ranking.scores[expert] = std::inner_product(residual_.begin(), residual_.end(), row, 0.0F) / (127 * 8);
    }
    std::iota(ranking.order.begin(), ranking.order.end(), 0);
    std::ranges::sort(ranking.order, std::greater{}, [&](uint32_t expert) { return ranking.scores[expert]; });
    return ranking;
}

void Engine::choose_experts(uint32_t layer, pertoken::Phase phase) {
    PERTOKEN_SPAN(host, "route");
    const Ranking ranking = rank_experts(layer);
    const auto chosen = std::span{ranking.order}.first<experts_used>();
    const auto offsets = experts_.acquire(
        layer, chosen, phase == pertoken::Phase::decode ? pertoken::ReadSource::demand : pertoken::ReadSource::prefill);
    float total = 0;
    for (const uint32_t expert : chosen) total += std::exp(ranking.scores[expert]);
    for (size_t i = 0; i < experts_used; ++i) {
        state_.as<uint32_t>()[state::slots + i] = static_cast<uint32_t>((resident_bytes + offsets[i]) / 16);
        state_.as<float>()[state::shares + i] = std::exp(ranking.scores[chosen[i]]) / total;
    }
}

/// Asks a layer's router about the hidden state as it is one layer early.
void Engine::guess_experts(uint32_t layer) {
    PERTOKEN_SPAN(host, "prefetch");
    const Ranking ranking = rank_experts(layer);
    for (size_t i = 0; i < experts_used; ++i) experts_.prefetch(layer, ranking.order[i]);
}

void Engine::read_back(std::span<const float> from, std::span<float> to) const {
    PERTOKEN_SPAN(transfer, "read back");
    pertoken::count(pertoken::Count::blob_reads);
    std::copy_n(from.begin(), to.size(), to.begin());
}

std::span<const float> Engine::evaluate(uint32_t token, pertoken::Phase phase, Fault fault) {
    if (position_ == max_context) throw std::runtime_error("the context is full");
    pertoken::count(pertoken::Count::evals);
    if (fault == Fault::alloc) reallocate_cache();
    if (fault == Fault::encode) {
        PERTOKEN_SPAN(encode, "build graph");
        programs_.clear();
        graph_ = build_graph(state_.as<float>());
    }
    Programs& stages = programs(fault == Fault::sync);

    const std::span<float> memory = state_.as<float>();
    for (size_t i = 0; i < width; ++i) residual_[i] = resident_[embeddings_at + size_t{token} * width + i] / 73.0F;
    std::ranges::copy(residual_, memory.begin() + state::residual);
    state_.as<uint32_t>()[state::position] = position_++;
    for (uint32_t stage = 0; stage < layers; ++stage) {
        if (stage != 0) {
            read_back(memory.subspan(state::residual), residual_);
            choose_experts(stage, phase);
        }
        if (stage + 1 < layers && fault != Fault::no_prefetch) guess_experts(stage + 1);
        for (Program& program : stages[stage]) program.run(position_);
    }
    read_back(memory.subspan(state::logits), logits_);
    if (fault == Fault::read_back) {
        cache_copy_.resize(cache_size);
        read_back(cache_->as<float>(), cache_copy_);
    }
    return logits_;
}

void Engine::save_session() const {
    PERTOKEN_SPAN(host, "save session");
    const std::span<const uint8_t> bytes = cache_->as<uint8_t>();
    uint64_t checksum = 0xcbf29ce484222325;
    for (const uint8_t byte : bytes) checksum = (checksum ^ byte) * 0x100000001b3;
    std::FILE* file = std::tmpfile();
    if (file == nullptr) throw std::runtime_error("cannot make a temporary file");
    const bool written =
        std::fwrite(&checksum, sizeof checksum, 1, file) == 1 && std::fwrite(bytes.data(), bytes.size(), 1, file) == 1;
    if (std::fclose(file) != 0 || !written) throw std::runtime_error("cannot save the session");
}

}  // namespace moe
