/* The driver's own copy of its settings, and what follows from them alone. */
#pragma once

#include "drivers/driver.h"
#include "drivers/postgres/files.h"
#include "hub/net.h"

enum {
    PASSWORD_SIZE = 1024,
    CONNINFO_SIZE = 4096
};

struct options {
    struct driver_limits limits;
    char name[NAME_SIZE];
    char service[ADDRESS_SIZE];
    char service_local[ADDRESS_SIZE];
    size_t sibling_count; /* the shard's other members, as far as the file lists them */
    char siblings[SHARD_MEMBERS_MAX][NAME_SIZE];

    char user[NAME_SIZE];
    char password[PASSWORD_SIZE];
    char database[NAME_SIZE];
    bool tls;
    char server_name[ADDRESS_SIZE];
    char ca_file[PATH_SIZE];
    char cert_file[PATH_SIZE];
    char key_file[PATH_SIZE];

    char data_dir[PATH_SIZE]; /* the sidecar's */
    char pgdata[PATH_SIZE];
    char bin_dir[PATH_SIZE];
    char config_file[PATH_SIZE];
};

/* A server, with its address resolved on the loop: libpq would block on the name. */
struct target {
    char address[ADDRESS_SIZE];
    struct resolved resolved;
};

enum purpose {
    PURPOSE_SQL,
    PURPOSE_REPLICATION,
    PURPOSE_STANDBY /* primary_conninfo: the one connection that bears the member's name, and so counts */
};

struct conninfo {
    char text[CONNINFO_SIZE];
};

struct slot_name {
    char text[NAME_SIZE];
};

void options_copy(struct options *options, const struct settings *settings,
                  const struct driver_limits *limits);
/* It names a password file and holds no secret. `target` must be resolved. */
struct conninfo options_conninfo(const struct options *options, const struct target *target,
                                 enum purpose purpose);
/* Brings that password file up to date. */
bool options_store_password(const struct options *options, struct error *error);
/* One of PostgreSQL's programs, of the version that made pgdata. */
struct path options_program(const struct options *options, const char *name);
struct slot_name slot_name_of(const char *member);
/* Appends `text`, with `escape` in front of each character that is among `special`. */
void append_escaped(char *out, size_t size, const char *text, const char *special, char escape);
