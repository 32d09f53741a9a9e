#include "trace/foreign/timeline/pairing.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

namespace ptk::foreign {
namespace {

/// Bounds the search by name, so that a file of unclosed spans does not take quadratic time.
constexpr ptrdiff_t max_search_depth = 256;

class OpenSpans {
public:
    explicit OpenSpans(const OnPair& on_pair) : on_pair_(on_pair) {}

    void open(const Edge& begin) { open_.push_back(begin); }
    size_t size() const { return open_.size(); }

    /// Returns whether there was a span to close. If `strict`, an end that has a name closes only a span of that name.
    bool close(const Edge& end, bool strict) {
        if (open_.empty()) return false;
        const auto last = open_.rbegin() + std::min(std::ssize(open_), end.name == no_index ? 0 : max_search_depth);
        auto found = std::find_if(open_.rbegin(), last, [&](const Edge& begin) { return begin.name == end.name; });
        if (found == last) {
            if (strict && end.name != no_index) return false;
            found = open_.rbegin();
        }
        on_pair_(*found, end);
        open_.erase(std::next(found).base());
        return true;
    }

private:
    const OnPair& on_pair_;
    std::vector<Edge> open_;
};

}  // namespace

uint64_t pair_edges(std::deque<Edge> edges, const OnPair& on_pair) {
    // Among edges of one instant, the file's order counts only if it is the order of time. Otherwise ends come first,
    // and those that find nothing to close wait for the instant's begins.
    const bool in_order = std::ranges::is_sorted(edges, {}, [](const Edge& edge) { return edge.span.begin_ns; });
    if (!in_order) {
        std::ranges::sort(edges, {}, [](const Edge& e) { return std::tuple{e.span.begin_ns, !e.is_end, e.span.id}; });
    }
    OpenSpans spans{on_pair};
    std::vector<Edge> waiting;
    uint64_t unmatched = 0;
    while (!edges.empty()) {
        const int64_t now = edges.front().span.begin_ns;
        for (; !edges.empty() && edges.front().span.begin_ns == now; edges.pop_front()) {
            const Edge& edge = edges.front();
            if (!edge.is_end) {
                spans.open(edge);
            } else if (!spans.close(edge, true) && !(in_order && spans.close(edge, false))) {
                waiting.push_back(edge);
            }
        }
        for (const Edge& end : waiting) unmatched += spans.close(end, false) ? 0 : 1;
        waiting.clear();
    }
    return unmatched + spans.size();
}

}  // namespace ptk::foreign
