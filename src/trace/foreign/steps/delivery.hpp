// Hands a timeline to a Sink, as the steps and events of the common model.
#pragma once

#include <functional>
#include <string>

#include "trace/foreign/timeline/timeline.hpp"
#include "trace/model.hpp"

namespace ptk::foreign {

/// `on_share` is told, now and then, what share of the steps is done.
void deliver(Timeline timeline, const std::string& step_on, Sink& sink, const std::function<void(double)>& on_share);

}  // namespace ptk::foreign
