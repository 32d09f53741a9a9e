// The parts of a page's data. Only this folder's sources include it, as the JSON library is slow to compile.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "output/html/kept_steps.hpp"
#include "output/json/json.hpp"
#include "output/text/terminal.hpp"

namespace ptk::html {

/// Users' text as the terminal shows it. The names of templated kernels run to thousands of characters.
inline std::string shown(std::string_view text) { return shortened(text, 300); }

/// With no '<' in it, so that nothing in it can end the element that holds it.
std::string embeddable(const Json& json);

/// Every step of a phase, in columns.
Json steps_json(const std::vector<const StepRecord*>& steps);

/// A lane's requests, in columns. Of more than `most`, it has those around the one whose first token was latest.
Json request_rows_json(const Report& report, uint32_t lane, size_t most);

/// Writes steps' events, and gathers the sites and tracks that they refer to.
class Timelines {
public:
    explicit Timelines(const Catalog& catalog) : catalog_(catalog) {}

    Json add(const KeptStep& step);
    /// Of the text that it has made, shared tables included.
    size_t bytes() const { return bytes_; }
    Json tables() const { return {{"texts", texts_}, {"sites", sites_}, {"tracks", tracks_}}; }

private:
    int64_t text(const std::string& value);
    int64_t site(uint32_t index);
    int64_t track(uint32_t index);

    const Catalog& catalog_;
    Json texts_ = Json::array();
    Json sites_ = Json::array();
    Json tracks_ = Json::array();
    std::map<std::string, int64_t> text_places_;
    std::map<uint32_t, int64_t> site_places_;
    std::map<uint32_t, int64_t> track_places_;
    size_t bytes_ = 0;
};

/// Everything about a phase but its steps and their timelines. `most_rows` bounds each table.
Json phase_json(const Catalog& catalog, Phase phase, const PhaseReport& report, const KeptPhase& kept,
                size_t most_rows);

}  // namespace ptk::html
