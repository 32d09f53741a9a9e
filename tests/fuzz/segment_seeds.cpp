// Scripts of engines that do what records.hpp and definitions.hpp describe.
#include <string>
#include <vector>

#include "core/segment/definitions.hpp"
#include "core/segment/records.hpp"
#include "fuzz/harness.hpp"
#include "fuzz/segment_script.hpp"
#include "support/recording_parts.hpp"

namespace ptk::fuzz {
namespace {

using made_up::encoded;
using Defined = DefinitionType;
using Type = RecordType;

constexpr uint32_t matmul = make_site_id(Line::op, 1);
constexpr uint32_t loop = make_site_id(Line::sync, 2);
constexpr uint32_t expert_read = make_site_id(Line::read, 3);

std::string record(Type type, uint64_t value, uint32_t id = 0, uint64_t aux = 0) {
    return encoded(index_of(type), aux, id, value);
}
std::string argument(uint64_t small, uint64_t wide) { return record(Type::argument, wide, 0, small); }

class Script {
public:
    Script() {
        define(Defined::site, 1, {index_of(Line::op), 3}, "MUL_MAT|up-3|blk.3.up|q8_0|");
        define(Defined::site, 2, {index_of(Line::sync), 0}, "loop|");
        define(Defined::site, 3, {index_of(Line::read), 0}, "read|up|experts|demand|");
        define(Defined::lane, 1, {0}, "model|");
        define(Defined::queue, 1, {}, "gpu|compute|");
    }

    void define(Defined type, uint32_t id, const std::vector<uint64_t>& numbers, const char* texts) {
        line(Command::define, encoded(index_of(type), id, numbers) + texts);
    }
    void write(unsigned thread, const std::string& records) { line(Command::write, encoded(thread) + records); }
    void poke(unsigned part, unsigned word, uint64_t value) { line(Command::poke, encoded(part, word, value)); }
    void step(uint64_t id, StepState state, uint64_t at) {
        const StepAux aux{state, Phase::decode, true, 1};
        write(0, argument(id, id * 1000) + argument(1, 1) + argument(1, 5) + record(Type::step, at, 1, aux.pack()));
    }
    void launch(uint64_t step, uint64_t at) {
        write(1, argument(step, at) + argument(1, at + 5) + record(Type::origin, at + 300, 1) + argument(64, at + 50) +
                     record(Type::late, at + 200, matmul, index_of(LateKind::device_op)) +
                     record(Type::late, at + 5, loop, index_of(LateKind::span)) +
                     record(Type::late, 1, 1, index_of(LateKind::count)));
        write(1, argument(0, step % 2 * at) + record(Type::pending, at + 301, 1));
    }
    void line(Command command, const std::string& rest = "") {
        text.append(encoded(index_of(command))).append(rest).append(separator);
    }

    std::string text;
};

std::string marked_steps() {
    Script script;
    script.write(2, record(Type::thread_begin, 900, 7));
    for (uint64_t id = 1, at = 1000; id <= 3; ++id, at += 1000) {
        script.step(id, StepState::begun, at);
        script.write(0, argument(64, 8) + argument(0, 1) + record(Type::shape, 9, 0, 1) +
                            record(Type::node, at + 10, matmul, 1) + record(Type::node, at + 90));
        script.write(2, argument(id, 0) + record(Type::join, at + 20) + record(Type::span_begin, at + 30, loop) +
                            record(Type::span_lap, at + 40, matmul, 2) + record(Type::span_end, at + 50, matmul));
        script.write(0, argument(id, at) + argument(4096, 2) + record(Type::interval, at + 95, expert_read, 1));
        script.write(0, argument(id, 1) + argument(id, 1) + argument(id, 1) + record(Type::mark, at + 96, 0, id));
        script.launch(id, at + 100);
        script.step(id, id == 2 ? StepState::paused : StepState::ended, at + 500);
        if (id == 1) script.line(Command::poll);
    }
    script.step(3, StepState::amended, 3600);
    script.write(2, record(Type::thread_end, 4000));
    return script.text;
}

std::string no_steps() {
    Script script;
    for (uint64_t at = 1000; at <= 4000; at += 1000) {
        script.write(0, record(Type::span_begin, at, loop) + record(Type::span_end, at + 400, loop));
        script.launch(0, at + 10);
        if (at == 3000) script.line(Command::poll);
    }
    return script.text;
}

std::string metrics() {
    Script script;
    script.define(Defined::group, 1, {1}, "shards|");
    script.define(Defined::setting, 1, {}, "threads|2|");
    script.define(Defined::count, 1, {}, "own|");
    script.define(Defined::note, 1, {}, "A note.|");
    script.define(Defined::decision, 1, {0, 1, 0}, "pass|subject|choice|");
    script.define(Defined::family, 1, {0}, "pertoken_tokens|Help.|");
    script.define(Defined::family, 2, {1}, "level|");
    script.define(Defined::family, 3, {2, 10, 20}, "gen_ai.server.time||ns|");
    script.define(Defined::series, 1, {1, 20}, "lane|0|phase|decode|");
    script.define(Defined::series, 2, {2, 1}, "");
    script.define(Defined::series, 3, {3, 21}, "lane|1|");
    script.define(Defined::read_tracker, 1, {22, 2}, "experts|up|down|");
    constexpr unsigned gauges = 3, totals = 4, histogram = 200, cells = 100;
    script.poke(gauges, 1, 0x3ff0000000000000);
    for (const auto& [word, value] : {std::pair{1U, 4U}, {20, 5}, {21, histogram}, {22, cells}, {cells + 7, 2}}) {
        script.poke(totals, word, value);
    }
    // One value of 5: the sum, the inverted minimum, the maximum, its bound and its bucket.
    script.poke(totals, histogram + 2, ~uint64_t{5});
    for (const unsigned word : {0, 3, 4, 74}) script.poke(totals, histogram + word, word < 4 ? 5 : 1);
    script.line(Command::poll);
    return script.text;
}

}  // namespace

std::vector<std::string> seeds() { return {marked_steps(), no_steps(), metrics()}; }

}  // namespace ptk::fuzz
