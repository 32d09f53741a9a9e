#include "trace/foreign/dialects/host_spans.hpp"

#include <algorithm>

namespace ptk::foreign {

void settle_host_spans(Timeline& timeline) {
    if (std::ranges::none_of(timeline.labels, &Label::is_xla_op)) return;
    for (Label& label : timeline.labels) {
        if (label.kind == Kind::plain && !label.is_xla_op && label.site.line == Line::op) label.site.line = Line::host;
    }
}

void drop_idle_python(Timeline& timeline) {
    const auto is_python = [](const Label& label) { return label.kind == Kind::python_function; };
    if (std::ranges::none_of(timeline.labels, is_python)) return;
    std::vector<bool> drives(timeline.rows.size());
    for (const Spans* list : {&timeline.marks, &timeline.calls}) {
        for (const Span& span : *list) drives[span.row] = true;
    }
    for (const Span& span : timeline.spans) {
        if (timeline.labels[span.label].kind == Kind::framework_op) drives[span.row] = true;
    }
    std::vector<int64_t> in_op_until(timeline.rows.size(), INT64_MIN);
    size_t kept = 0;
    for (const Span& span : timeline.spans) {
        const Label& label = timeline.labels[span.label];
        int64_t& until_ns = in_op_until[span.row];
        if (label.site.line != Line::host) until_ns = std::max(until_ns, span.end_ns);
        if (!is_python(label) || (drives[span.row] && span.begin_ns >= until_ns)) timeline.spans[kept++] = span;
    }
    timeline.spans.resize(kept);
}

}  // namespace ptk::foreign
