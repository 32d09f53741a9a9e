// Debug labels. The innermost label around a dispatch names that op. Labels around several commands are also recorded
// as intervals that are on no ledger line, for --step-on and the timeline.
#include <algorithm>
#include <cstring>
#include <string_view>

#include "vulkan/names.hpp"

namespace ptk::vulkan {
namespace {

const char* text_of(const VkDebugUtilsLabelEXT* label) {
    return label != nullptr && label->pLabelName != nullptr ? label->pLabelName : "";
}

/// Whether the label holds exactly one dispatch, and no inner label or copy. A label does not rename a copy.
bool names_one_op(const OpenLabel& label, const WorkCounts& counts) {
    return !label.has_inner && counts.dispatches == label.dispatches_before + 1 && counts.copies == label.copies_before;
}

/// The 7 of "layer 7", "blk.7.attn_q" or "model.layers.7", or -1.
int32_t layer_named_by(const char* text) {
    for (const std::string_view marker : {"layer ", "layer.", "layers.", "blk."}) {
        const char* found = std::strstr(text, marker.data());
        const char* digits = found != nullptr ? found + marker.size() : "";
        const size_t count = std::strspn(digits, "0123456789");
        if (count != 0 && count <= 5) return static_cast<int32_t>(std::strtol(digits, nullptr, 10));
    }
    return -1;
}

void open_label(CommandBuffer& buffer, const char* text) {
    const size_t at = buffer.label_text.size();
    const size_t bytes = std::strlen(text) + 1;
    const int32_t own_layer = layer_named_by(text);
    const OpenLabel label{static_cast<uint32_t>(at), own_layer >= 0 ? own_layer : label_of(buffer).layer,
                          buffer.recording->counts.dispatches, buffer.recording->counts.copies};
    if (!buffer.labels.empty()) buffer.labels.back().has_inner = true;
    if (!buffer.label_text.resize(at + bytes) || !buffer.labels.push(label)) {
        return pertoken_private_lose(Loss::table_full, 1);
    }
    std::memcpy(&buffer.label_text[at], text, bytes);
}

void begin_label(VkCommandBuffer handle, const VkDebugUtilsLabelEXT* label) {
    Device& device = device_of(handle);
    if (CommandBuffer* buffer = watched_buffer(device, handle)) open_label(*buffer, text_of(label));
    if (device.next.CmdBeginDebugUtilsLabelEXT != nullptr) device.next.CmdBeginDebugUtilsLabelEXT(handle, label);
}

void end_label(VkCommandBuffer handle) {
    Device& device = device_of(handle);
    CommandBuffer* buffer = watched_buffer(device, handle);
    if (buffer != nullptr && !buffer->labels.empty()) close_label(*buffer);
    if (device.next.CmdEndDebugUtilsLabelEXT != nullptr) device.next.CmdEndDebugUtilsLabelEXT(handle);
}

/// ggml's own labels say nothing that its probe does not, and some builds never end them.
Queue* labelled_queue(Device& device, VkQueue handle) {
    return device.graphs == nullptr && is_watched(device) ? queue_of(Locked{device.mutex}, device, handle) : nullptr;
}

void begin_queue_label(VkQueue handle, const VkDebugUtilsLabelEXT* label) {
    Device& device = device_of(handle);
    if (Queue* queue = labelled_queue(device, handle)) {
        auto& labels = queue->labels;
        // A program that never ends its labels has the oldest ended for it.
        if (queue->label_depth == labels.size()) {
            labels[0].end = labels[1].begin;
            pertoken_private_record_interval(labels.data());
            std::copy(labels.begin() + 1, labels.end(), labels.begin());
            --queue->label_depth;
        }
        labels[queue->label_depth++] = {.site = pertoken_site_register(PERTOKEN_LINE_HOST, text_of(label), -1),
                                        .step = pertoken_private_own_step(),
                                        .begin = ticks_now(),
                                        .in_flight = true};
    }
    if (device.next.QueueBeginDebugUtilsLabelEXT != nullptr) device.next.QueueBeginDebugUtilsLabelEXT(handle, label);
}

void end_queue_label(VkQueue handle) {
    Device& device = device_of(handle);
    if (Queue* queue = labelled_queue(device, handle); queue != nullptr && queue->label_depth != 0) {
        Interval& label = queue->labels[--queue->label_depth];
        label.end = ticks_now();
        pertoken_private_record_interval(&label);
    }
    if (device.next.QueueEndDebugUtilsLabelEXT != nullptr) device.next.QueueEndDebugUtilsLabelEXT(handle);
}

}  // namespace

Label label_of(const CommandBuffer& buffer) {
    if (buffer.labels.empty()) return {};
    return {&buffer.label_text[buffer.labels.back().text_at], buffer.labels.back().layer};
}

void close_label(CommandBuffer& buffer) {
    const OpenLabel label = buffer.labels.back();
    if (!names_one_op(label, buffer.recording->counts)) {
        const pertoken_site site = pertoken_site_register(PERTOKEN_LINE_HOST, label_of(buffer).text, label.layer);
        if (!buffer.recording->groups.push(site)) pertoken_private_lose(Loss::table_full, 1);
    }
    buffer.label_text.truncate(label.text_at);
    buffer.labels.truncate(buffer.labels.size() - 1);
}

PFN_vkVoidFunction label_hook(const char* name) {
    return find_hook(name, {PERTOKEN_HOOK(CmdBeginDebugUtilsLabelEXT, begin_label),
                            PERTOKEN_HOOK(CmdEndDebugUtilsLabelEXT, end_label),
                            PERTOKEN_HOOK(QueueBeginDebugUtilsLabelEXT, begin_queue_label),
                            PERTOKEN_HOOK(QueueEndDebugUtilsLabelEXT, end_queue_label)});
}

}  // namespace ptk::vulkan
