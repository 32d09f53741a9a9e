// Whose code a finding's time or waits were, from what a probe sampled or counted.
#pragma once

#include <map>
#include <utility>

#include "analysis/findings/findings.hpp"
#include "trace/model.hpp"

namespace ptk {

class CallerTable {
public:
    /// Passes over marks of other kinds.
    void add(const Mark& mark);
    /// Names the function that has the most of each finding, if that is a good part of it.
    void name_callers(const Catalog& catalog, Verdict& verdict) const;

private:
    struct Function {
        int64_t amount = 0;
        std::map<int64_t, int64_t> by_line;
    };
    /// By deed and site.
    std::map<std::pair<Deed, uint32_t>, Function> functions_;
};

}  // namespace ptk
