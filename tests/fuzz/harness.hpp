// What the fuzz targets share. An input is a reader's bytes, and then one byte of Choices.
//
// Given --seeds=FOLDER, a target writes its seeds there and exits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptk::fuzz {

/// What a user would choose with verbs and flags.
struct Choices {
    enum class Output : uint8_t { json, text, html, perfetto, steps_csv, ops_csv, diff, recording };

    uint8_t bits;

    Output output() const { return static_cast<Output>(bits & 7); }
    unsigned grouping() const { return bits >> 3 & 3; }
    bool one_step() const { return (bits & 32) != 0; }
    std::string step_on() const { return (bits & 64) != 0 ? "loop" : ""; }
    bool in_full() const { return (bits & 128) == 0; }
};

// Each target defines these two.
void read(std::string_view bytes, Choices choices);
std::vector<std::string> seeds();

/// Aborts, which libFuzzer takes for a finding.
void require(bool holds, std::string_view what, std::string_view shown = {});

/// The path of a file of this process's own, after `bytes` have replaced what it held.
std::string scratch_file(const std::string& name, std::string_view bytes);
std::string content_of(const std::string& path);

}  // namespace ptk::fuzz
