#include "output/export/exporter.hpp"

#include <fmt/core.h>

#include <new>

namespace ptk {
namespace {

constexpr size_t block_size = size_t{256} * 1024;

}  // namespace

void Exporter::on_step(const Catalog& catalog, const Step& step) {
    StepRecord record = record_of(total_steps_++, step, windows_.next(catalog, step));
    if (requests_) requests_->add(catalog, step, record.window, range_.contains(record.index));
    if (!range_.contains(record.index)) return;
    const Ledger& ledger = ledgers_.build(catalog, step, record.window);
    if (record.timed()) record.lines = ledger.lines;
    add_step(catalog, step, record, ledger);
}

void Exporter::on_unattributed(const Catalog& catalog, const EventSet& events) {
    if (events.empty()) return;
    windows_.add_unattributed(catalog, events);
    if (requests_) requests_->add_unattributed(events);
    if ((range_.first == 0 || total_steps_ > range_.first) && total_steps_ <= range_.last) {
        add_unattributed(catalog, events);
    }
}

void Exporter::on_summary(const Catalog& catalog, const Summary& summary) {
    catalog_ = catalog;
    summary_ = summary;
}

void Exporter::finish() {
    add_ending(catalog_);
    flush();
}

Text& Exporter::out() {
    if (out_.view().size() >= block_size) flush();
    return out_;
}

void Exporter::flush() {
    if (out_.failed()) throw std::bad_alloc();
    write_(out_.view());
    out_.clear();
}

std::vector<std::string> Exporter::remarks() const {
    std::vector<std::string> remarks = summary_.notes;
    for (const auto& [name, count] : summary_.losses) {
        if (count > 0) remarks.push_back(fmt::format("Lost: {} {}", name, count));
    }
    return remarks;
}

}  // namespace ptk
