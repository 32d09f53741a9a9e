// Runs the model on one token at a time.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "experts.hpp"
#include "faults.hpp"
#include "program.hpp"

namespace moe {

class Engine {
public:
    explicit Engine(const std::string& model_path);

    /// Forgets the context.
    void reset() { position_ = 0; }
    /// Appends a token to the context. Returns the logits of the next, which last until the next call.
    std::span<const float> evaluate(uint32_t token, pertoken::Phase phase, Fault fault);
    /// Writes the key-value cache, with a checksum, to a temporary file.
    void save_session() const;

    const std::string& device_name() const { return gpu_.name; }
    bool reads_directly() const { return file_.is_direct(); }

private:
    /// For each stage, what runs it.
    using Programs = std::array<std::deque<Program>, layers>;
    struct Ranking {
        std::array<uint32_t, experts> order;
        std::array<float, experts> scores;
    };

    void reallocate_cache();
    Programs& programs(bool one_op_each);
    Ranking rank_experts(uint32_t layer) const;
    void choose_experts(uint32_t layer, pertoken::Phase phase);
    void guess_experts(uint32_t layer);
    void read_back(std::span<const float> from, std::span<float> to) const;

    ModelFile file_;
    Gpu gpu_;
    pertoken::Queue queue_{gpu_.name.c_str(), "compute"};
    Buffer weights_{gpu_, resident_bytes + ExpertCache::bytes};
    Buffer state_{gpu_, state::size * sizeof(float)};
    std::unique_ptr<Buffer> cache_;
    ExpertCache experts_{file_, weights_.as().subspan(resident_bytes)};
    Graph graph_;
    /// By whether each op has its own, and whether they are timed.
    std::map<std::pair<bool, bool>, Programs> programs_;
    uint32_t position_ = 0;

    // On the host.
    std::vector<int8_t> resident_;
    std::array<float, width> residual_{};
    std::vector<float> logits_;
    std::vector<float> cache_copy_;
};

}  // namespace moe
