// The layer's face to the loader: negotiation, instances, and the look-up of functions.
#include "vulkan/device.hpp"
#include "vulkan/instance.hpp"

namespace ptk::vulkan {
namespace {

constinit DispatchList<Instance> instances;

VkResult create_instance(const VkInstanceCreateInfo* given, const VkAllocationCallbacks* allocator, VkInstance* out) {
    const auto* link =
        take_link<VkLayerInstanceCreateInfo>(given->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    if (link == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
    const PFN_vkGetInstanceProcAddr next = link->pfnNextGetInstanceProcAddr;
    Instance* instance = instances.reserve();
    if (instance == nullptr) return VK_ERROR_OUT_OF_HOST_MEMORY;

    // Before Vulkan 1.1, calibrated timestamps need this extension. The loader provides it for every driver.
    const VkApplicationInfo* program = given->pApplicationInfo;
    Extensions extensions{given->ppEnabledExtensionNames, given->enabledExtensionCount};
    if (program == nullptr || program->apiVersion < VK_API_VERSION_1_1) {
        extensions.add(VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME);
    }
    VkInstanceCreateInfo info = *given;
    extensions.put_in(info);
    const auto create = reinterpret_cast<PFN_vkCreateInstance>(next(nullptr, "vkCreateInstance"));
    const VkResult result = create(&info, allocator, out);
    if (result != VK_SUCCESS) {
        instances.remove(instance);
        return result;
    }

    const auto load = [&]<class Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(next(*out, name));
    };
    instance->handle = *out;
    instance->next = next;
    load(instance->destroy, "vkDestroyInstance");
    load(instance->list_devices, "vkEnumeratePhysicalDevices");
    load(instance->list_extensions, "vkEnumerateDeviceExtensionProperties");
    load(instance->properties, "vkGetPhysicalDeviceProperties");
    load(instance->families, "vkGetPhysicalDeviceQueueFamilyProperties");
    load(instance->memory, "vkGetPhysicalDeviceMemoryProperties");
    instance->is_ggml = program != nullptr && program->pApplicationName != nullptr &&
                        std::strcmp(program->pApplicationName, "ggml-vulkan") == 0;
    instances.publish(instance, *out);
    return result;
}

void destroy_instance(VkInstance handle, const VkAllocationCallbacks* allocator) {
    if (handle == nullptr) return;
    Instance& instance = instance_of(handle);
    const PFN_vkDestroyInstance destroy = instance.destroy;
    instances.remove(&instance);
    destroy(handle, allocator);
}

/// Our hook for `name`, if there is one and the next layer has the function too.
PFN_vkVoidFunction in_front_of(PFN_vkVoidFunction next, const char* name) {
    if (next == nullptr) return nullptr;
    for (const auto find :
         {device_hook, buffer_hook, command_hook, label_hook, pipeline_hook, memory_hook, submit_hook, wait_hook}) {
        if (const PFN_vkVoidFunction hook = find(name)) return hook;
    }
    return next;
}

PFN_vkVoidFunction device_function(VkDevice handle, const char* name) {
    if (std::strcmp(name, "vkGetDeviceProcAddr") == 0) return reinterpret_cast<PFN_vkVoidFunction>(device_function);
    const Device& device = device_of(handle);
    if (const PFN_vkVoidFunction hook = device.graphs != nullptr ? binding_hook(name) : nullptr) return hook;
    return in_front_of(device.next_function(handle, name), name);
}

PFN_vkVoidFunction instance_function(VkInstance handle, const char* name) {
    const PFN_vkVoidFunction hook = find_hook(
        name, {PERTOKEN_HOOK(GetInstanceProcAddr, instance_function), PERTOKEN_HOOK(GetDeviceProcAddr, device_function),
               PERTOKEN_HOOK(CreateInstance, create_instance), PERTOKEN_HOOK(DestroyInstance, destroy_instance),
               PERTOKEN_HOOK(CreateDevice, create_device)});
    if (hook != nullptr || handle == nullptr) return hook;
    const Instance* instance = instances.find(handle);
    return instance != nullptr ? in_front_of(instance->next(handle, name), name) : nullptr;
}

}  // namespace

Instance& instance_of(const void* handle) { return *instances.find(handle); }

PFN_vkVoidFunction find_hook(const char* name, std::initializer_list<Hook> hooks) {
    const auto* found = std::ranges::find_if(hooks, [name](Hook hook) { return std::strcmp(hook.name, name) == 0; });
    return found != hooks.end() ? found->function : nullptr;
}

}  // namespace ptk::vulkan

extern "C" __attribute__((visibility("default"))) VkResult vkNegotiateLoaderLayerInterfaceVersion(
    VkNegotiateLayerInterface* loader) {
    constexpr uint32_t version = 2;
    if (loader->loaderLayerInterfaceVersion < version) return VK_ERROR_INITIALIZATION_FAILED;
    loader->loaderLayerInterfaceVersion = version;
    loader->pfnGetInstanceProcAddr = ptk::vulkan::instance_function;
    loader->pfnGetDeviceProcAddr = ptk::vulkan::device_function;
    loader->pfnGetPhysicalDeviceProcAddr = nullptr;
    return VK_SUCCESS;
}
