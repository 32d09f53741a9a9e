#include "cuda/cupti.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>

#include "core/base/text.hpp"
#include "core/platform/platform.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::cuda {

constinit abi::Functions cupti{};

namespace {

constexpr std::array<std::string_view, 2> files{"libcupti.so.13", "libcupti.so.12"};

/// Up to CUDA 12.9 the version was a small number. Since then it is the toolkit's, as in 130001.
constexpr bool is_known(uint32_t version) { return (version >= 18 && version < 100) || version / 10000 == 13; }

const char* join(Text& text, std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) text.add(part);
    return text.add('\0').failed() ? nullptr : text.view().data();
}

/// A note ends up in reports, which must not hold the user's folders.
std::string_view file_name(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return path;
}

bool resolve(void* library) {
#define RESOLVE(name) ((cupti.name = reinterpret_cast<decltype(cupti.name)>(dlsym(library, #name))) != nullptr)
    return RESOLVE(cuptiGetVersion) && RESOLVE(cuptiGetResultString) && RESOLVE(cuptiGetTimestamp) &&
           RESOLVE(cuptiSubscribe) && RESOLVE(cuptiEnableCallback) && RESOLVE(cuptiGetCallbackName) &&
           RESOLVE(cuptiActivityRegisterCallbacks) && RESOLVE(cuptiActivitySetAttribute) &&
           RESOLVE(cuptiActivityEnable) && RESOLVE(cuptiActivityFlushAll) && RESOLVE(cuptiActivityGetNextRecord) &&
           RESOLVE(cuptiActivityGetNumDroppedRecords);
#undef RESOLVE
}

/// The folder of the CUDA runtime that the program has loaded, with its last slash, if there is one.
std::string_view runtime_folder() {
    std::string_view folder;
    const auto look = [](dl_phdr_info* library, size_t, void* out) -> int {
        const std::string_view path = library->dlpi_name;
        const size_t at = path.rfind("/libcudart.so");
        if (at != std::string_view::npos) *static_cast<std::string_view*>(out) = {path.data(), at + 1};
        return at != std::string_view::npos;
    };
    dl_iterate_phdr(look, &folder);
    return folder;
}

class Search {
public:
    Search(abi::Callback* callback, abi::Subscriber& subscriber) : callback_(callback), subscriber_(subscriber) {}

    bool run() {
        if (const char* chosen = platform::environment("PERTOKEN_CUPTI"); *chosen != '\0') {
            attempt({chosen}, 0);
            fail({"PERTOKEN_CUPTI names ", file_name(chosen), ", which cannot be loaded."});
        } else {
            search();
            fail(
                {"CUPTI was not found. Get it with pip install nvidia-cuda-cupti-cu12 (for CUDA 12) or "
                 "nvidia-cuda-cupti (for CUDA 13), or set PERTOKEN_CUPTI to the path of libcupti.so."});
        }
        if (!subscribed_) note({"CUDA is not recorded: ", failure_.view()});
        return subscribed_;
    }

private:
    void search() {
        // A copy that the program has loaded comes first, since two copies in one process get in each other's way.
        for (const std::string_view file : files) attempt({file}, RTLD_NOLOAD);
        if (const std::string_view folder = runtime_folder(); !folder.empty()) {
            // In a toolkit, or among the packages of a Python environment.
            for (const std::string_view place : {"", "../extras/CUPTI/lib64/", "../../cuda_cupti/lib/"}) {
                for (const std::string_view file : files) attempt({folder, place, file}, 0);
            }
        }
        for (const std::string_view file : files) attempt({file}, 0);
        for (const char* toolkit :
             {platform::environment("CUDA_HOME"), platform::environment("CUDA_PATH"), "/usr/local/cuda"}) {
            if (*toolkit == '\0') continue;
            for (const std::string_view place : {"/extras/CUPTI/lib64/", "/lib64/", "/lib/"}) {
                for (const std::string_view file : files) attempt({toolkit, place, file}, 0);
            }
        }
        // Wherever pip installs: in an environment that is active, in the user's own folder, or for the system.
        for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
            search_packages(platform::environment(variable), "");
        search_packages(platform::environment("HOME"), "/.local");
        search_packages("/usr", "/local");
    }

    void search_packages(std::string_view root, std::string_view below) {
        // glob() would take characters of the root for a pattern, and Python has few versions.
        for (int minor = 20; minor >= 8 && !root.empty(); --minor) {
            Text version;
            version.add("/lib/python3.").integer(minor);
            for (const std::string_view kind : {"/site", "/dist"}) {
                attempt({root, below, version.view(), kind, "-packages/nvidia/cu13/lib/", files[0]}, 0);
                attempt({root, below, version.view(), kind, "-packages/nvidia/cuda_cupti/lib/", files[1]}, 0);
            }
        }
    }

    void attempt(std::initializer_list<std::string_view> parts, int flags) {
        Text text;
        const char* path = search_is_over_ ? nullptr : join(text, parts);
        void* library = path != nullptr ? dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags) : nullptr;
        if (library == nullptr) return;
        uint32_t version = 0;
        const bool resolved = resolve(library);
        // Without a driver that suits it, the CUPTI of CUDA 13.5 does not even tell its version.
        abi::Result result = resolved ? cupti.cuptiGetVersion(&version) : abi::Result::success;
        if (result == abi::Result::success) {
            if (!is_known(version)) {
                return fail(
                    {file_name(path), " is not the CUPTI of CUDA 12 or 13, whose records this pertoken knows."});
            }
            result = cupti.cuptiSubscribe(&subscriber_, callback_, nullptr);
        }
        subscribed_ = result == abi::Result::success;
        search_is_over_ = subscribed_ || result == abi::Result::multiple_subscribers;
        if (result == abi::Result::multiple_subscribers) {
            failure_.clear();
            fail(
                {"another tool holds CUPTI, which serves one at a time. Run without the other profiler (such as "
                 "Nsight, torch.profiler or a debugger)."});
        } else if (!subscribed_) {
            fail({file_name(path), " failed with ", text_of(result),
                  ". Set PERTOKEN_CUPTI to a libcupti.so that suits the driver and the GPU."});
        }
    }

    /// Only the first failure's reason is kept.
    void fail(std::initializer_list<std::string_view> parts) {
        if (!failure_.view().empty()) return;
        for (const std::string_view part : parts) failure_.add(part);
    }

    abi::Callback* callback_;
    abi::Subscriber& subscriber_;
    bool subscribed_ = false;
    bool search_is_over_ = false;
    Text failure_;
};

}  // namespace

bool subscribe(abi::Callback* callback, abi::Subscriber& subscriber) {
    const bool subscribed = Search{callback, subscriber}.run();
    // Clear the search's errors, so that the program's own dlerror() does not return them.
    dlerror();
    return subscribed;
}

std::string_view text_of(abi::Result result) {
    const char* text = nullptr;
    cupti.cuptiGetResultString(result, &text);
    return text != nullptr ? text : "an unknown error";
}

void note(std::initializer_list<std::string_view> parts) {
    Text text;
    if (const char* joined = join(text, parts)) pertoken_detail_note(joined);
}

}  // namespace ptk::cuda
