// Follows a model's sequences through its graphs, which do not say what sequence a token belongs to. Pure logic.
//
// A batch is cut into runs of consecutive positions. A run that starts where an earlier one stopped continues that
// sequence, and any other is a new prompt. Where the positions cannot be read, the shapes alone decide.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/base/vec.hpp"
#include "core/vocabulary.hpp"
#include "ggml/graph/batch.hpp"

namespace ptk::ggml {

/// One sequence's part of a batch.
struct Run {
    int32_t first_position;  ///< -1 if it is not known
    uint32_t size;
    uint32_t outputs;
    int32_t sequence;
    bool begins_request;
    bool decodes;
    uint32_t tokens;
    /// Tokens that the sequence's run before this one turns out to have emitted, such as an accepted draft.
    uint32_t late_tokens;
};

struct FollowedBatch {
    Phase phase = Phase::other;
    /// Whether it carries on from earlier batches, so that the time before it was not idle.
    bool continues = false;
    uint32_t tokens = 0;
    uint32_t late_tokens = 0;
    uint64_t context_tokens = 0;
};

class FollowedSequences {
public:
    static constexpr size_t most = 256;

    FollowedBatch on_batch(const GraphBatch& batch);
    /// Those of the last batch.
    std::span<const Run> runs() const { return runs_.span(); }

    /// The cache has been shifted, so a sequence may go on from an earlier position.
    void on_shift() { shifted_ = true; }

    /// Calls `visit` with each sequence that was not in the last `batches` batches, and forgets it.
    template <class Visit>
    void drop_absent(uint64_t batches, Visit visit) {
        for (size_t id = 0; id < used_; ++id) {
            if (sequences_[id].last_batch == 0 || batch_count_ - sequences_[id].last_batch < batches) continue;
            sequences_[id] = {};
            visit(static_cast<int32_t>(id));
        }
    }

    void release();

private:
    struct Sequence {
        uint64_t last_batch;  ///< 0 while the entry is free
        int32_t first_position;
        int32_t next_position;
        bool emitted;  ///< its last run gave a token
        bool checked_draft;
        /// Its last run may have given a token that could not be seen, which only the next run can show.
        bool may_have_emitted;
    };

    bool cut_by_positions(const GraphBatch& batch);
    bool cut_by_shape(const GraphBatch& batch);
    template <class Test>
    Sequence* latest(Test test);
    Sequence* continued_by(const Run& run, bool feeds_back);
    Sequence& make_room();
    void follow(Run& run, bool outputs_known, bool warms_up);

    std::array<Sequence, most> sequences_{};
    size_t used_ = 0;
    Vec<Run> runs_;
    uint64_t batch_count_ = 0;
    bool has_worked_ = false;
    bool shifted_ = false;
};

}  // namespace ptk::ggml
