#include "trace/foreign/timeline/edge_fields.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace ptk::foreign {
namespace {

/// The fields that make up an interned key. The key's last part is the raw bytes of `result_extent`.
constexpr std::array members{&JsonEvent::name,     &JsonEvent::cat,         &JsonEvent::pid,        &JsonEvent::tid,
                             &JsonEvent::device,   &JsonEvent::stream,      &JsonEvent::bytes,      &JsonEvent::op_name,
                             &JsonEvent::provider, &JsonEvent::result_type, &JsonEvent::step_number};
constexpr size_t first_argument = 4;

}  // namespace

bool has_arguments(const JsonEvent& event) {
    return std::any_of(members.begin() + first_argument, members.end(),
                       [&](auto member) { return !(event.*member).empty(); });
}

uint32_t EdgeFields::keep(const JsonEvent& event) {
    Interner<members.size() + 1>::Key key;
    for (size_t i = 0; i < members.size(); ++i) key[i] = event.*members[i];
    if (!event.result_type.empty()) {
        key.back() = {reinterpret_cast<const char*>(event.result_extent.data()), sizeof event.result_extent};
    }
    const uint32_t number = known_.number(key);
    if (number == kept_.size()) kept_.push_back(&known_.last_key());
    return number;
}

JsonEvent EdgeFields::merged(uint32_t begin, uint32_t end) const {
    const auto field = [&](size_t i) {
        return i >= first_argument && !(*kept_[end])[i].empty() ? (*kept_[end])[i] : (*kept_[begin])[i];
    };
    JsonEvent event;
    for (size_t i = 0; i < members.size(); ++i) event.*members[i] = field(i);
    if (const std::string_view extent = field(members.size()); !extent.empty()) {
        std::memcpy(event.result_extent.data(), extent.data(), extent.size());
    }
    return event;
}

}  // namespace ptk::foreign
