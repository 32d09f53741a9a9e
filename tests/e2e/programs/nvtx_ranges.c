/* Makes real NVTX calls. Built with -DMODULE it is a shared library, which has NVTX tables of its own. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef MODULE

void range_in_library(void) {
    nvtxRangePushA("in a library");
    nvtxRangePop();
}

#else

void range_in_library(void);

static nvtxEventAttributes_t named(nvtxMessageType_t type, nvtxMessageValue_t message) {
    return (nvtxEventAttributes_t){
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = type, .message = message};
}

static void* end_range(void* id) {
    nvtxRangeEnd(*(nvtxRangeId_t*)id);
    return NULL;
}

static void every_kind(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("engine");
    const nvtxEventAttributes_t plain = named(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = "attention"});
    const nvtxEventAttributes_t registered = named(
        NVTX_MESSAGE_TYPE_REGISTERED, (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringW(domain, L"kept")});
    const nvtxEventAttributes_t nameless = named(NVTX_MESSAGE_UNKNOWN, (nvtxMessageValue_t){0});

    printf("%d", nvtxRangePushA("outer"));
    printf(" %d", nvtxDomainRangePushEx(domain, &plain));
    printf(" %d", nvtxRangePushW(L"wide \u00e9\u20ac\U0001F600"));
    /* The domain's range ends before one that began inside it. */
    printf(" %d", nvtxDomainRangePop(nvtxDomainCreateW(L"engine")));
    usleep(20000);
    printf(" %d", nvtxRangePop());
    range_in_library();
    nvtxRangePushEx(&nameless);
    nvtxRangePop();
    nvtxMarkA("an instant");

    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &registered));
    nvtxRangeId_t id = nvtxRangeStartA("handed over");
    pthread_t other;
    pthread_create(&other, NULL, end_range, &id);
    pthread_join(other, NULL);
    nvtxRangeEnd(id);
    printf(" %d", nvtxRangePop());
    printf(" %d\n", nvtxRangePop());
}

static void numbered(void) {
    for (int i = 0; i < 5000; ++i) {
        char name[32];
        snprintf(name, sizeof name, "token %d", i);
        nvtxRangePushA(name);
        nvtxRangePop();
    }
}

static void deep(void) {
    for (int i = 0; i < 130; ++i) nvtxRangePushA("deep");
    for (int i = 0; i < 129; ++i) nvtxRangePop();
    printf("%d\n", nvtxRangePop());
}

int main(int argc, char** argv) {
    (argc < 2 ? every_kind : strcmp(argv[1], "deep") == 0 ? deep : numbered)();
    return 0;
}

#endif
