// Where the sidecar saves recordings of slow steps. The oldest make way for new ones.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "cli/serve/flight_recorder.hpp"
#include "trace/live/watching/engine_name.hpp"

namespace ptk {

/// All that a recording needs, so that it can be written while the engine's reader goes on.
struct SlowRecording {
    EngineName engine;
    Catalog catalog;
    Summary summary;
    FlightRecorder::Capture capture;
};

class RecordingFolder {
public:
    /// Makes the folder if need be. Throws Error if it cannot be written.
    RecordingFolder(std::filesystem::path path, uint64_t budget_bytes);

    /// Returns the file's path. Throws, and then leaves no file.
    std::string save(SlowRecording& recording) const;

private:
    /// Deletes the oldest recordings until the rest take no more than this.
    void shrink_to(uint64_t bytes) const;

    std::filesystem::path path_;
    uint64_t budget_bytes_;
};

}  // namespace ptk
