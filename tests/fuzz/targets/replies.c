/* What managed services say. The first byte picks the speaker. */
#include "drivers/exec/output.h"
#include "drivers/postgres/conf.h"
#include "drivers/postgres/timeline.h"
#include "drivers/redis/plan.h"
#include "support/target.h"

#include <assert.h>
#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>

enum speaker {
    REDIS_GREETING,
    REDIS_FACTS,
    OBSERVE_HOOK,
    POSTGRES_HISTORY,
    POSTGRES_SETTINGS
};

static bool answer(struct batch *batch, struct bytes input)
{
    struct error error;
    redisReader *reader = batch_reader_new();
    redisReaderFeed(reader, (const char *)input.data, input.size);
    bool whole = batch_collect(batch, reader, &error) && batch->answered == batch->count;
    redisReaderFree(reader);
    return whole;
}

static bool take_greeting(struct bytes input)
{
    struct error error;
    uint64_t run_id = 0;
    struct batch *batch = greeting_new("user", "password");
    bool sound = answer(batch, input) && greeting_read(batch, &run_id, &error);
    batch_free(batch);
    return sound;
}

static void plan_each_role(const struct facts *facts)
{
    const struct service_peer peer = {2, 2, "b", "10.0.0.2:6379"};
    for (enum role role = ROLE_DETACHED; role <= ROLE_PRIMARY; role++) {
        struct plan plan = {.order = &(struct order){.serial = 1,
                                                     .role = role,
                                                     .epoch = 1,
                                                     .upstream = peer,
                                                     .guard = {.acks = 1, .count = 1, .replicas = {peer}},
                                                     .run_id = 1,
                                                     .lease_expiry = NEVER},
                            .facts = facts,
                            .limits = &(struct driver_limits){1000, 5000, 0, 0},
                            .self = 1,
                            .secret = "secret",
                            .now = 1,
                            .notes = &(struct notes){},
                            .batch = batch_new()};
        plan_step(&plan);
        batch_free(plan.batch);
    }
}

static bool take_facts(struct bytes input)
{
    struct error error;
    struct facts facts = {};
    struct batch *batch = batch_new();
    facts_ask(batch, true);
    bool sound = answer(batch, input) && facts_read(&facts, batch, &error);
    if (sound)
        plan_each_role(&facts);
    facts_fini(&facts);
    batch_free(batch);
    return sound;
}

static bool take_hook_output(char *text)
{
    struct error error;
    struct report report = {};
    struct observation observation = {};
    return output_parse(text, &report, &error) && report_apply(&report, &observation, &error);
}

static bool take_history(const char *text)
{
    struct lineage lineage = {};
    bool sound = lineage_parse(&lineage, 9, text);
    if (sound)
        assert(lineage_position(&lineage, 1, 1).history &&
               lineage_compare(&lineage, 1, &lineage, 1) == KINSHIP_BEHIND);
    lineage_fini(&lineage);
    return sound;
}

/* An edit that never settled would have the server reload for ever. */
static bool take_settings(const char *text)
{
    const struct parameter parameter = {"port", text};
    char *once = conf_edit(text, &parameter, 1);
    char *twice = conf_edit(once, &parameter, 1);
    assert(strcmp(once, twice) == 0);
    free(once);
    free(twice);
    return true;
}

bool target_take(struct bytes input)
{
    enum speaker speaker = bytes_take_one(&input);
    if (speaker == REDIS_GREETING)
        return take_greeting(input);
    if (speaker == REDIS_FACTS)
        return take_facts(input);
    char *text = text_of(input);
    bool sound = speaker == OBSERVE_HOOK       ? take_hook_output(text)
                 : speaker == POSTGRES_HISTORY ? take_history(text)
                                               : take_settings(text);
    free(text);
    return sound;
}

static struct evbuffer *speech(enum speaker speaker, const char *text)
{
    struct evbuffer *out = evbuffer_new();
    evbuffer_add_printf(out, "%c%s", speaker, text);
    return out;
}

static void put_bulk(struct evbuffer *out, const char *text)
{
    evbuffer_add_printf(out, "$%zu\r\n%s\r\n", strlen(text), text);
}

static struct evbuffer *greeting_seed(void)
{
    struct evbuffer *out = speech(REDIS_GREETING, "");
    struct batch *batch = greeting_new("user", "password");
    for (size_t i = 0; i < batch->count; i++)
        put_bulk(out, i != batch->first_question
                          ? "OK"
                          : "# Server\r\nredis_version:7.0.15\r\nredis_mode:standalone\r\nrun_id:f00d\r\n");
    batch_free(batch);
    return out;
}

static struct evbuffer *facts_seed(const char *info)
{
    struct evbuffer *out = speech(REDIS_FACTS, "");
    put_bulk(out, info);
    evbuffer_add_printf(out, "*%d\r\n", 2 * SETTING_COUNT);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        put_bulk(out, redis_setting_names[i]);
        put_bulk(out, i == SETTING_READ_ONLY ? "yes" : "0");
    }
    evbuffer_add_printf(out, "*2\r\n");
    put_bulk(out, "user default on nopass ~* &* +@all");
    put_bulk(out, "user hearsay-1 on #00 -@all +psync");
    return out;
}

void target_seeds(void (*add)(struct bytes seed))
{
    struct evbuffer *seeds[] = {
        greeting_seed(),
        facts_seed("# Replication\r\nrole:master\r\nconnected_slaves:1\r\n"
                   "slave0:ip=10.0.0.2,port=6379,state=online,offset=14,lag=0\r\nmaster_replid:ab\r\n"
                   "master_replid2:cd\r\nmaster_repl_offset:14\r\nsecond_repl_offset:5\r\nloading:0\r\n"
                   "db0:keys=1,expires=0\r\ncmdstat_config|rewrite:calls=2,usec=1,failed_calls=1\r\n"),
        facts_seed("# Replication\r\nrole:slave\r\nmaster_host:10.0.0.2\r\nmaster_port:6379\r\n"
                   "master_link_status:up\r\nmaster_sync_in_progress:0\r\nslave_repl_offset:9\r\n"
                   "master_replid:ab\r\nmaster_repl_offset:9\r\n"),
        speech(OBSERVE_HOOK, "role=replica\nrun_id=r\nhistory=h\noffset=7\nlinked=yes\n"),
        speech(POSTGRES_HISTORY, "1\t0/100\tno recovery target\n# begun in Hearsay's epoch 2\n\n2\t1/0\tx\n"),
        speech(POSTGRES_SETTINGS, "# note\nPORT = 1\nwork_mem = '1''\\\\'\n"),
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        add((struct bytes){evbuffer_pullup(seeds[i], -1), evbuffer_get_length(seeds[i])});
        evbuffer_free(seeds[i]);
    }
}
