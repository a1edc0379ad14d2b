/* A configuration that a client sends, to validate or to apply. */
#pragma once

#include "hearsay/v1/config.pb-c.h"
#include "rpc/services/services.h"
#include "rpc/services/yaml_reader.h"

struct proposal {
    const char *yaml; /* one of these two, or the call fails */
    const Hearsay__V1__ClusterConfig *message;
    enum {
        PROPOSAL_VALIDATE,
        PROPOSAL_DRY_RUN,
        PROPOSAL_APPLY
    } intent;
    uint64_t base_version;
};

/* Answers the call, at once or later, with a ValidateConfigResponse or an ApplyConfigResponse. */
void proposal_start(struct hub *hub, struct yaml_reader *reader, struct rpc_call *call,
                    const struct proposal *proposal);

static inline uint64_t config_version_of(const struct hub *hub)
{
    struct cluster_view cluster;
    view_cluster(hub_node(hub), &cluster);
    return cluster.config_version;
}
