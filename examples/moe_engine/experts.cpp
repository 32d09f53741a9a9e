#include "experts.hpp"

#include <algorithm>
#include <stdexcept>

namespace moe {
namespace {

constexpr int reader_count = 2;

}  // namespace

ExpertCache::ExpertCache(const ModelFile& file, std::span<std::byte> memory) : file_(file), memory_(memory) {
    size_t offset = 0;
    for (auto& layer : slots_) {
        for (Slot& slot : layer) {
            slot.offset = offset;
            offset += expert_bytes;
        }
    }
    for (int i = 0; i < reader_count; ++i) readers_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

ExpertCache::Slot* ExpertCache::find(uint32_t layer, uint32_t expert) {
    for (Slot& slot : slots_[layer - 1]) {
        if (slot.expert != expert) continue;
        slot.touched = ++clock_;
        return &slot;
    }
    return nullptr;
}

ExpertCache::Slot& ExpertCache::load(uint32_t layer, uint32_t expert, pertoken::ReadSource source) {
    Slot& slot = *std::ranges::min_element(slots_[layer - 1], {}, &Slot::touched);
    // A guess that was wrong may still be on its way into the slot.
    slot.ticket.wait();
    slot = {expert, ++clock_, slot.offset, tracker_.ticket(layer, 0, source, expert_bytes, expert)};
    {
        const std::lock_guard lock{mutex_};
        const Job job{slot.ticket, expert_at(layer, expert), slot.offset};
        jobs_.insert(source == pertoken::ReadSource::prefetch ? jobs_.end() : jobs_.begin(), job);
    }
    has_job_.notify_one();
    pertoken::count(pertoken::Count::item_reads);
    return slot;
}

void ExpertCache::prefetch(uint32_t layer, uint32_t expert) {
    if (find(layer, expert) == nullptr) load(layer, expert, pertoken::ReadSource::prefetch);
}

std::array<size_t, experts_used> ExpertCache::acquire(uint32_t layer, std::span<const uint32_t, experts_used> chosen,
                                                      pertoken::ReadSource source) {
    std::array<Slot*, experts_used> slots{};
    for (size_t i = 0; i < experts_used; ++i) {
        slots[i] = find(layer, chosen[i]);
        tracker_.use(layer, 0, chosen[i], slots[i] != nullptr && slots[i]->ticket.done());
    }
    for (size_t i = 0; i < experts_used; ++i) {
        if (slots[i] == nullptr) slots[i] = &load(layer, chosen[i], source);
    }
    std::array<size_t, experts_used> offsets{};
    for (size_t i = 0; i < experts_used; ++i) {
        if (!slots[i]->ticket.wait()) throw std::runtime_error("cannot read an expert from the model's file");
        offsets[i] = slots[i]->offset;
    }
    return offsets;
}

void ExpertCache::serve(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    while (has_job_.wait(lock, stop, [this] { return !jobs_.empty(); })) {
        const Job job = std::move(jobs_.front());
        jobs_.pop_front();
        lock.unlock();
        job.ticket.measure([&] { return file_.read(job.file_offset, memory_.subspan(job.offset, expert_bytes)); });
        lock.lock();
    }
}

}  // namespace moe
