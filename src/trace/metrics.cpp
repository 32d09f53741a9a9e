#include "trace/metrics.hpp"

#include <new>

#include "core/metrics/metric_json.hpp"
#include "core/metrics/metric_set.hpp"

namespace ptk {

void Metrics::add(const MetricSet& more) {
    auto sum = std::make_shared<MetricSet>();
    sum->add(set());
    sum->add(more);
    if (sum->failed()) throw std::bad_alloc{};
    set_ = std::move(sum);
}

const MetricSet& Metrics::set() const {
    static const MetricSet nothing;
    return set_ != nullptr ? *set_ : nothing;
}

bool Metrics::operator==(const Metrics& other) const {
    if (set_ == other.set_) return true;
    Text ours;
    Text theirs;
    write_json(ours, set());
    write_json(theirs, other.set());
    return ours.view() == theirs.view();
}

}  // namespace ptk
