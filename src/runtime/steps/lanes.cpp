#include <pertoken/pertoken.h>

#include <array>

#include "core/segment/layout.hpp"
#include "runtime/probe_api/probe_api.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/steps/steps.hpp"

using namespace ptk;
using namespace ptk::runtime;

namespace {

void say_about(pertoken_lane lane, const DefinitionFields& fields) {
    const RegistryLock lock;
    if (!lock) return;
    if (lane.id > defined(DefinitionType::lane)) {
        lose(Loss::invalid_argument);
        return;
    }
    restate(lock, fields, lane.id);
}

}  // namespace

pertoken_lane pertoken_lane_create(const char* model, pertoken_role role) {
    const std::array<int64_t, 1> numbers{role == PERTOKEN_ROLE_DRAFT};
    const std::array texts{text_or_empty(model)};
    const RegistryLock lock;
    if (!lock) return {};
    return {define(lock, {DefinitionType::lane, numbers, texts}, max_lanes)};
}

void pertoken_private_lane_restate(pertoken_lane lane, const char* model, Role role) {
    const std::array numbers{static_cast<int64_t>(role)};
    const std::array texts{text_or_empty(model)};
    say_about(lane, {DefinitionType::lane, numbers, texts});
}

void pertoken_lane_set_group(pertoken_lane lane, const char* group, uint32_t rank) {
    const std::array<int64_t, 1> numbers{rank};
    const std::array texts{text_or_empty(group)};
    say_about(lane, {DefinitionType::group, numbers, texts});
}

void pertoken_lane_set(pertoken_lane lane, const char* setting, const char* value) {
    const std::array texts{text_or_empty(setting), text_or_empty(value)};
    say_about(lane, {DefinitionType::setting, {}, texts});
}
