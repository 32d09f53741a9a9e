// What the categories and names in foreign traces mean: which ledger line each event is on.
#pragma once

#include <string>
#include <string_view>

#include "trace/foreign/json/json_fields.hpp"
#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

/// Knows the categories of every generation of Kineto, and those of ONNX Runtime.
Kind kind_of(std::string_view category);

/// Whether it is Kineto's record of itself. The category alone cannot tell, as anyone may use `Trace` or `overhead`.
bool is_about_profiler(const JsonEvent& event);

/// The `<built-in method view of Tensor object` of `<built-in method view of Tensor object at 0x7f3a>`.
std::string_view without_address(std::string_view name);

/// For the name of a process or a Python function, which may begin with a path of the user's.
std::string without_folders(std::string_view name);

/// The label depends only on the event's category, name, `op_name`, `provider` and result type, and on whether it has a
/// step's number.
Label label_of(Kind kind, const JsonEvent& event);

}  // namespace ptk::foreign
