/* Parsing, help, the man page and shell completion all come from these tables. */
#include "client/cli/commands.h"

#include <hearsay/client.h>

#define OPTIONS(...) ((const struct option_spec[]){__VA_ARGS__, {}})
#define VALUE(name, value, help) {name, value, help, nullptr, false}
#define VARIABLE(name, value, help, variable) {name, value, help, variable, false}
#define REQUIRED(name, value, help) {name, value, help, nullptr, true}
#define SWITCH(name, help) VALUE(name, nullptr, help)

const struct option_spec common_options[] = {
    VARIABLE("addr", "ADDR",
             "host:port or unix:PATH, or several with commas; default " HEARSAY_DEFAULT_ADDRESS,
             "HEARSAY_ADDR"),
    SWITCH("json", "Print each reply as one line of JSON"),
    VARIABLE("timeout", "DURATION", "Give up after so long, such as 500ms or 10s", "HEARSAY_TIMEOUT"),
    SWITCH("wait", "Keep trying until a member answers"),
    VARIABLE("ca-file", "FILE", "Use TLS, and trust this authority", "HEARSAY_CA_FILE"),
    VARIABLE("cert-file", "FILE", "The client certificate", "HEARSAY_CERT_FILE"),
    VARIABLE("key-file", "FILE", "The client certificate's key", "HEARSAY_KEY_FILE"),
    VARIABLE("server-name", "NAME", "The name in the member's certificate, if not its host",
             "HEARSAY_SERVER_NAME"),
    VARIABLE("token-file", "FILE", "Holds the token; HEARSAY_TOKEN can hold it instead",
             "HEARSAY_TOKEN_FILE"),
    SWITCH("help", "Show how a command is used"),
    SWITCH("version", "Print the version"),
    {},
};

const struct command_spec commands[] = {
    {"status", "", "Show what is wrong, and what to run next", command_status,
     OPTIONS(SWITCH("all", "Do not shorten long lists"),
             SWITCH("check", "Exit with status 1 if anything is wrong"))},
    {"members", "", "List the members", command_members,
     OPTIONS(VALUE("health", "alive|pfail|fail", "Only those in this health; may be repeated"),
             VALUE("shard", "SHARD", "Only this shard's"),
             VALUE("tag", "KEY[=VALUE]", "Only those with this tag; may be repeated"),
             SWITCH("follow", "Go on printing each change"))},
    {"shards", "[SHARD...]", "List the shards, or the servers of those named", command_shards,
     OPTIONS(SWITCH("follow", "Go on printing each change"))},
    {"election", "[SHARD]", "Show a shard's current or last election", command_election, nullptr},
    {"events", "", "Print a member's event history", command_events,
     OPTIONS(SWITCH("follow", "Go on printing new events"), VALUE("last", "N", "Only the last N"),
             VALUE("since", "DURATION", "Only those of the last 10m, say"),
             VALUE("shard", "SHARD", "Only this shard's"), VALUE("member", "NAME", "Only this member's"),
             VALUE("kind", "KIND", "Only this kind, such as primary_changed; may be repeated"))},
    {"locate", "KEY", "Find a key's slot, shard and primary", command_locate, nullptr},
    {"check-write", "[SHARD]", "Exit with status 0 if a write is safe now", command_check_write, nullptr},

    {"switchover", "SHARD", "Move the primary role, and lose no write", command_switchover,
     OPTIONS(VALUE("to", "NAME", "The new primary; default the best replica"),
             VALUE("catch-up", "DURATION", "How long writes may be held for it to catch up"))},
    {"failover", "SHARD", "Elect a member even if it is not in sync", command_failover,
     OPTIONS(REQUIRED("to", "NAME", "The new primary"),
             REQUIRED("force", nullptr, "Accept that confirmed writes may be lost"))},
    {"pause", "SHARD", "Keep Hearsay's hands off a shard's servers", command_pause, nullptr},
    {"resume", "SHARD", "End a pause", command_resume, nullptr},
    {"recover", "", "Replace a voter majority that is gone for good", command_recover, nullptr},

    {"join", "ADDR", "Have this member join the cluster at a bus address", command_join, nullptr},
    {"leave", "", "Have this member hand over and leave for good", command_leave, nullptr},
    {"forget", "NAME", "Remove a member for good", command_forget, nullptr},
    {"tag", "[KEY=VALUE...]", "Set or remove a member's tags", command_tag,
     OPTIONS(VALUE("remove", "KEY", "Remove this tag; may be repeated"),
             VALUE("member", "NAME", "The member to tag; default the one that answers"))},

    {"config check", "FILE", "Check a cluster file, with no daemon", command_config_check,
     OPTIONS(VALUE("name", "NAME", "Also read the secrets that this member needs"))},
    {"config get", "", "Print the configuration in force", command_config_get, nullptr},
    {"config diff", "FILE", "Show what applying a file would change", command_config_diff, nullptr},
    {"config apply", "FILE", "Commit a file's cluster-wide settings", command_config_apply,
     OPTIONS(SWITCH("dry-run", "Change nothing"),
             VALUE("base-version", "N", "Refuse unless this is the version in force"))},
    {"config schema", "", "Print the file's JSON Schema, for editors", command_config_schema, nullptr},

    {"init", "[DIRECTORY]", "Write a commented cluster.yaml and a cluster.key", command_init, nullptr},
    {"keygen", "", "Print a new cluster key", command_keygen, nullptr},
    {"demo", "", "Fail over three real servers on this machine", command_demo,
     OPTIONS(VALUE("driver", "redis|postgres", "The kind of server; default redis"))},
    {"simulate", "", "Size a cluster in the simulator; --timeout is its node_timeout", command_simulate,
     OPTIONS(VALUE("members", "N", "Default 100, three of them voters"),
             VALUE("mode", "push-pull|push|pull|sample", "Of gossip; default push-pull"),
             VALUE("fanout", "N", "Peers in each round; default 1"),
             VALUE("interval", "DURATION", "Between rounds; default 1s"),
             VALUE("detector", "timeout|phi", "Default timeout"), VALUE("phi-threshold", "N", "Default 8"),
             VALUE("loss", "SHARE", "Of messages, such as 2%; default 0"),
             VALUE("latency", "DURATION", "One way; default 1ms"),
             VALUE("drift", "DURATION", "The mean of a random further delay, at the peak of its cycle"),
             VALUE("idle", "DURATION", "How long to count bytes and false alarms; default 1m"),
             VALUE("trials", "N", "Of each timed event; default 10"),
             VALUE("seed", "N", "The same seed gives the same result"))},
    {"completion", "bash|zsh", "Print a shell's completion script", command_completion, nullptr},
    {"manual", "", "Print the man page", command_manual, nullptr},
    {"version", "", "Print the version", command_version, nullptr},
    {"help", "[COMMAND...]", "List the commands, or show how one is used", command_help, nullptr},
    {},
};
