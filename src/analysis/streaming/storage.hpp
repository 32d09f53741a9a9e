// What the system read from storage during one phase's steps. An engine that maps its weights makes no read call: its
// ops just take longer while their pages come in, so that stall can only be estimated.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "analysis/report/report.hpp"

namespace ptk {

class StorageAccount {
public:
    void add(const Catalog& catalog, const Step& step, const Ledger& ledger);
    /// `phase` must have its sites and its slow steps.
    std::optional<Storage> report(const Catalog& catalog, const PhaseReport& phase) const;

private:
    bool measured_ = false;
    Storage storage_;
    // Of the timed steps that read enough to have paged.
    uint64_t tokens_ = 0;
    std::map<uint32_t, int64_t> weight_op_ns_;  ///< by site
    int64_t longest_stall_ns_ = 0;
    int64_t asleep_ns_ = 0;
    // Of the timed steps that did not.
    uint64_t clean_steps_ = 0;
    uint64_t clean_tokens_ = 0;
};

}  // namespace ptk
