#include "mesh/http/page.h"

#include "hub/json_text.h"
#include "mesh/routes.h"

#include <event2/buffer.h>
#include <jansson.h>

const uint8_t page_html[] = {
#embed "page/index.html" suffix(, 0)
};
const uint8_t page_css[] = {
#embed "page/page.css" suffix(, 0)
};
const uint8_t page_js[] = {
#embed "page/page.js" suffix(, 0)
};

/* A page is asked for twice a second, so it lists only so many, and those in trouble first. */
enum {
    ROWS_MAX = 100,
    EVENTS_MAX = 30
};

static json_t *describe_server(const struct shard_view *shard, const struct shard_member_view *server)
{
    json_t *object =
        json_pack("{so, so, ss, ss, sb, so}", "name", json_text(server->member->profile.name), "address",
                  json_text(server->member->profile.service), "role", role_name(server->role), "service",
                  service_state_name(server->service), "inSync",
                  server->in_sync && server->member != shard->primary, "problem", json_text(server->problem));
    if (server->lag_known)
        json_object_set_new(
            object, "lag",
            json_pack("{sI, sI}", "bytes", (json_int_t)server->lag_bytes, "ms", (json_int_t)server->lag_ms));
    return object;
}

static json_t *describe_election(const struct node *node, const char *shard)
{
    struct election_view view;
    if (!view_election(node, shard, &view) || !view.won)
        return json_null();
    const struct election_times *times = &view.times;
    return json_pack("{ss, s{sI, sI, sI, sI, sI}}", "cause", cause_name(view.cause), "phases", "detect",
                     (json_int_t)times->detect_ms, "choose", (json_int_t)times->choose_ms, "vote",
                     (json_int_t)times->vote_ms, "commit", (json_int_t)times->commit_ms, "promote",
                     (json_int_t)times->promote_ms);
}

static json_t *describe_shard(const struct node *node, const struct shard_view *view)
{
    json_t *servers = json_array();
    for (size_t i = 0; i < view->member_count; i++)
        json_array_append_new(servers, describe_server(view, &view->members[i]));
    return json_pack("{so, ss, sI, so, sI, so, so, so}", "name", json_text(view->config->name), "phase",
                     phase_name(view->phase), "epoch", (json_int_t)view->epoch, "primary",
                     json_text(view->primary ? view->primary->profile.name : ""), "tolerates",
                     (json_int_t)view->failures_tolerated, "problem", json_text(view->problem), "servers",
                     servers, "election", describe_election(node, view->config->name));
}

static json_t *describe_shards(const struct hub *hub)
{
    const struct cluster_config *config = view_config(hub_node(hub));
    json_t *rows = json_array();
    for (int troubled = 1; troubled >= 0; troubled--) {
        for (size_t i = 0; i < config->shard_count && json_array_size(rows) < ROWS_MAX; i++) {
            struct shard_view view;
            if (shard_now(hub, config->shards[i].name, &view) && (view.problem[0] != '\0') == troubled)
                json_array_append_new(rows, describe_shard(hub_node(hub), &view));
        }
    }
    return json_pack("{sI, so}", "total", (json_int_t)config->shard_count, "rows", rows);
}

static json_t *describe_member(const struct member *member)
{
    const struct profile *profile = &member->profile;
    json_t *tags = json_array();
    for (size_t i = 0; i < profile->tag_count; i++)
        json_array_append_new(
            tags, json_pack("[oo]", json_text(profile->tags[i].key), json_text(profile->tags[i].value)));
    return json_pack("{so, ss, ss, so, so, so, so}", "name", json_text(profile->name), "health",
                     health_name(member->health), "status", member_status_name(member->status), "bus",
                     json_text(profile->bus), "shard", json_text(profile->shard), "zone",
                     json_text(profile->zone), "tags", tags);
}

static json_t *describe_members(const struct node *node)
{
    json_t *rows = json_array();
    json_int_t total = 0;
    for (int troubled = 1; troubled >= 0; troubled--) {
        for (size_t i = 0; i < view_member_count(node); i++) {
            const struct member *member = view_member_at(node, i);
            if ((member->health != HEALTH_ALIVE) == troubled && total++ < ROWS_MAX)
                json_array_append_new(rows, describe_member(member));
        }
    }
    return json_pack("{sI, so}", "total", total, "rows", rows);
}

static bool is_of_a_failover(const struct journal_entry *entry)
{
    switch (entry->kind) {
    case JOURNAL_MEMBER_FAIL:
        return true;
    case JOURNAL_SERVICE_EXITED:
    case JOURNAL_LEASE_LOST:
    case JOURNAL_RESIGNED:
    case JOURNAL_PRIMARY_FAILED:
    case JOURNAL_PRIMARY_CHANGED:
    case JOURNAL_SWITCHOVER_STARTED:
    case JOURNAL_SWITCHOVER_ABANDONED:
    case JOURNAL_STUCK:
        return entry->shard[0];
    default:
        return false;
    }
}

static json_t *describe_events(const struct hub *hub)
{
    json_t *events = json_array();
    for (size_t i = hub_history_count(hub); i-- > 0 && json_array_size(events) < EVENTS_MAX;) {
        const struct history_entry *each = hub_history_at(hub, i);
        if (is_of_a_failover(&each->entry))
            json_array_append_new(events, json_pack("{sI, sb, so}", "at", (json_int_t)(each->unix_us / 1000),
                                                    "warns", journal_kind_warns(each->entry.kind), "text",
                                                    json_text(each->entry.text)));
    }
    return events;
}

static int append(const char *bytes, size_t size, void *out)
{
    return evbuffer_add(out, bytes, size);
}

void page_write_status(const struct hub *hub, struct evbuffer *out)
{
    const struct node *node = hub_node(hub);
    struct cluster_view cluster;
    view_cluster(node, &cluster);
    json_t *problems = json_array();
    if (cluster.problem[0])
        json_array_append_new(problems, json_text(cluster.problem));
    for (size_t i = 0; i < hub_problem_count(hub); i++)
        json_array_append_new(problems, json_text(hub_problem_at(hub, i)));
    json_t *status =
        json_pack("{so, so, ss, sb, sb, so, so, so, so}", "cluster", json_text(hub_cluster_name(hub)), "self",
                  json_text(view_self(node)->profile.name), "version", HEARSAY_VERSION, "ok", cluster.ok,
                  "inTouch", cluster.in_touch, "problems", problems, "shards", describe_shards(hub),
                  "members", describe_members(node), "events", describe_events(hub));
    json_dump_callback(status, append, out, JSON_COMPACT);
    json_decref(status);
}
