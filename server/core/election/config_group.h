/* The cluster's configuration is the payload of its group's record. */
#pragma once

#include "core/election/wire.h"

/* From the step's scratch memory; NULL if it is malformed. */
versioned_config_message *config_group_unpack(const struct election_context *context, struct bytes packed);
/* Gives a new leader's record its payload: this member's file, if the cluster is being founded. */
void config_group_take_over(struct group *group);
/* The leader proposes `config` as the next version. */
void config_group_propose(struct group *group, const struct cluster_config *config, uint64_t call_id);
/* The version that this call made, if it is among the last few; else 0. */
uint64_t config_group_version_of_call(const struct election_context *context, struct bytes packed,
                                      uint64_t call_id);
