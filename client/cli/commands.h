/* What the table in commands.c points to. Each returns the exit status. */
#pragma once

#include "client/cli/invocation.h"

typedef int command_function(struct invocation *invocation);

command_function command_init, command_keygen, command_demo, command_simulate;
command_function command_status;
command_function command_members, command_join, command_leave, command_forget, command_tag;
command_function command_shards, command_locate, command_check_write;
command_function command_election, command_switchover, command_failover, command_pause, command_resume,
    command_recover;
command_function command_events;
command_function command_config_check, command_config_get, command_config_diff, command_config_apply,
    command_config_schema;
command_function command_help, command_version, command_manual, command_completion;

/* Prints what the last of the words typed after "hearsay" could be, a line each. Nothing stands for a file.
 */
void offer_completions(int count, char **words);
