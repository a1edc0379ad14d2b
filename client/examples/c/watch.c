/* Sets a shard's service_timeout, then prints each new primary. The watch outlives the member that it began
 * on, if ADDRESSES names others. */
#include <hearsay/client.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void set_service_timeout(struct hearsay *client, const char *name, uint32_t timeout_ms,
                                struct hearsay_status *status)
{
    Hearsay__V1__GetConfigRequest get = HEARSAY__V1__GET_CONFIG_REQUEST__INIT;
    Hearsay__V1__GetConfigResponse *current = hearsay_call(client, &get.base, status);
    if (!current)
        return;
    for (size_t i = 0; i < current->config->n_shards; i++)
        if (strcmp(current->config->shards[i]->name, name) == 0)
            current->config->shards[i]->service_timeout_ms = timeout_ms;

    Hearsay__V1__ApplyConfigRequest apply = HEARSAY__V1__APPLY_CONFIG_REQUEST__INIT;
    apply.source_case = HEARSAY__V1__APPLY_CONFIG_REQUEST__SOURCE_CONFIG;
    apply.config = current->config;
    apply.base_version = current->version;
    Hearsay__V1__ApplyConfigResponse *applied = hearsay_call(client, &apply.base, status);
    if (applied)
        printf("configuration version %" PRIu64 "\n", applied->version);
    hearsay_release(applied);
    hearsay_release(current);
}

static void watch(struct hearsay *client, char *name, struct hearsay_status *status)
{
    Hearsay__V1__WatchShardsRequest request = HEARSAY__V1__WATCH_SHARDS_REQUEST__INIT;
    request.n_shards = 1;
    request.shards = &name;
    struct hearsay_stream *stream = hearsay_open(client, &request.base, status);
    Hearsay__V1__WatchShardsResponse *news;
    for (uint64_t epoch = 0; stream && (news = hearsay_receive(stream, HEARSAY_FOREVER, status));) {
        const Hearsay__V1__Shard *shard = news->n_shards ? news->shards[0] : nullptr;
        if (shard && *shard->primary && shard->epoch > epoch) {
            epoch = shard->epoch;
            printf("epoch %" PRIu64 ": primary %s at %s\n", epoch, shard->primary, shard->primary_address);
        }
        hearsay_release(news);
    }
    hearsay_close(stream);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("Usage: watch ADDRESSES SHARD SERVICE_TIMEOUT_MS\n", stderr);
        return 2;
    }
    setvbuf(stdout, nullptr, _IOLBF, 0);
    struct hearsay_status status;
    struct hearsay *client = hearsay_new(&(struct hearsay_options){.addresses = argv[1]}, &status);
    while (client) {
        set_service_timeout(client, argv[2], (uint32_t)strtoul(argv[3], nullptr, 10), &status);
        /* ABORTED: another change came first, so start again from that one. */
        if (status.code != HEARSAY_ABORTED)
            break;
        usleep(100 * 1000);
    }
    if (status.code == HEARSAY_OK)
        watch(client, argv[2], &status);
    hearsay_free(client);
    fprintf(stderr, "%s: %s\n", hearsay_code_name(status.code), status.message);
    return 1;
}
