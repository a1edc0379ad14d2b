/* What a cluster's YAML file says. No string is NULL: one that is not set is "". Paths are absolute, except
 * in settings parsed from memory. */
#pragma once

#include "config/findings.h"
#include "config/secrets.h"
#include "core/cluster_config.h"
#include "core/member.h"

#define DEFAULT_GRPC_ADDRESS "127.0.0.1:7410"

enum {
    SETTINGS_SIZE_MAX = 8 * 1024 * 1024,
    SETTINGS_MEMBERS_MAX = 20000
};

/* `items` ends with NULL, so that a command is an argv. It is NULL itself when `count` is 0. */
struct text_list {
    size_t count;
    const char **items;
};

struct tls_settings {
    bool enabled;
    const char *cert_file; /* ours, with its chain */
    const char *key_file;
    const char *ca_file;     /* verifies the other side */
    const char *server_name; /* toward a service: the name in its certificate, if not the address's host */
};

/* Who holds one level of rights over the API. */
struct credentials {
    const char *token_file;
    struct text_list tokens;       /* the lines of token_file */
    struct text_list certificates; /* CN, DNS or URI names of client certificates; "*" is any */
};

struct api_settings {
    struct credentials admin;
    struct credentials read_only;
    bool public_status_page;
};

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR
};
enum log_format {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON
};

struct log_settings {
    enum log_level level;
    enum log_format format;
};

/* A program's path that has a '/' in it is absolute; a bare name is for PATH. A command written as one
 * string is {"/bin/sh", "-c", string}. */
struct hook_settings {
    struct text_list observe; /* these four are the exec driver's */
    struct text_list promote;
    struct text_list follow;
    struct text_list fence;
    struct text_list on_role_change; /* for any driver */
    duration_ms timeout_ms;          /* 0: the shard's service_timeout */
};

/* A shard's entry: the part that all members share, and the driver's own keys, which stay on this host. */
struct shard_settings {
    struct shard_config config;
    const char *user;
    const char *password_file;
    const char *password; /* given in the file, or what password_file holds */
    struct tls_settings tls;
    const char *database;
    const char *bin_dir;
    struct hook_settings hooks;
    /* A newcomer's file names the shard and has no entry for it. Only the committed configuration tells
     * its driver. */
    bool undeclared;
};

/* Addresses are host:port, with an IPv6 host in brackets; config/address.h takes them apart. */
struct member_settings {
    struct profile profile; /* name, advertised bus, grpc (or unix:PATH), sentinel, shard, service, tags... */
    const char *bind;       /* where the bus listens: never "" */
    const char *service_local; /* where the driver reaches the service: profile.service unless it differs */
    const char *http;
    const char *data_dir;
    const char *pgdata;
    const char *config_file;
    struct tls_settings tls; /* replaces the cluster's, for a certificate per member */
};

struct settings {
    const char *path;
    const char *directory; /* that holds the file */
    const char *cluster;
    const char *key_file;
    struct keyring keys; /* none without a key_file, and then every bus is on loopback */
    struct text_list seeds;
    struct cluster_config config;
    struct log_settings log;
    /* Of the gRPC and Sentinel listeners; this member's own if it has one. Beyond loopback the loader
     * insists on TLS and a credential. */
    struct tls_settings tls;
    struct api_settings api;

    size_t member_count;
    struct member_settings *members; /* in order of name, `self` included */
    struct shard_settings *shards;   /* config.shard_count of them, in the same order */

    const struct member_settings *self; /* NULL when loaded for no member */
    const struct shard_settings *shard; /* of `self`; NULL if it has none */

    struct arena arena;
};

/* Both return NULL if there is any error. `findings` gains every error and every piece of advice. */

/* For the member `name`, with its secrets read. With a NULL name it checks the file for any member, and
 * a secret file that cannot be read on this host draws only advice. */
struct settings *settings_load(const char *path, const char *name, struct findings *findings);
/* Touches no file and no environment, so ${VAR} in a cluster-wide key is an error. The text may hold just the
 * cluster-wide keys. `label` stands for the file in findings. */
struct settings *settings_parse(struct bytes text, const char *label, struct findings *findings);
/* Advice on a configuration that is valid. The loader gives the same, with positions. */
void config_advise(const struct cluster_config *config, struct findings *findings);
/* Wipes the keys. NULL is allowed. */
void settings_free(struct settings *settings);
