#include "trace/live/system/processes.hpp"

#include <map>

namespace ptk {

std::vector<pid_t> family_of(pid_t root, const std::vector<ProcessState>& processes) {
    std::multimap<pid_t, pid_t> children;
    for (const ProcessState& process : processes) children.emplace(process.parent, process.pid);
    std::vector family{root};
    for (size_t i = 0; i < family.size(); ++i) {
        while (const auto child = children.extract(family[i])) family.push_back(child.mapped());
    }
    return family;
}

}  // namespace ptk
