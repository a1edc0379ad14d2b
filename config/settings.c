#include "config/file.h"
#include "config/reader.h"
#include "core/base/memory.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void start(struct reader *reader, const char *label, struct findings *findings)
{
    *reader =
        (struct reader){.report = {label, findings}, .settings = memory_new(1, sizeof(struct settings))};
    settings_init(reader->settings);
    reader->settings->path = arena_text(&reader->settings->arena, label);
}

static struct settings *finish(struct reader *reader)
{
    arena_fini(&reader->scratch);
    if (reader->report.findings->error_count == 0)
        return reader->settings;
    settings_free(reader->settings);
    return nullptr;
}

/* False if it has no keys to go on with. */
static bool read_text(struct reader *reader, struct bytes text)
{
    if (text.size > SETTINGS_SIZE_MAX)
        return report_error(&reader->report, nullptr, "it is larger than the limit of %d MiB",
                            SETTINGS_SIZE_MAX >> 20);
    reader->root = document_parse(text, &reader->scratch, &reader->report);
    if (!reader->root)
        return false;
    if (reader->root->kind == ITEM_NULL)
        return report_error(&reader->report, reader->root,
                            "it is empty; `hearsay init` writes a file to start from");
    read_section(reader, &top_section, reader->root, reader->root, reader->settings);
    if (reader->root->kind != ITEM_MAP)
        return false;
    check_rules(reader);
    check_clashes(reader);
    /* Advice on what was only half read would mislead. */
    if (reader->report.findings->error_count == 0)
        give_advice(reader);
    return true;
}

struct settings *settings_parse(struct bytes text, const char *label, struct findings *findings)
{
    struct reader reader;
    start(&reader, label, findings);
    read_text(&reader, text);
    return finish(&reader);
}

static void choose_self(struct reader *reader, const char *name)
{
    struct settings *settings = reader->settings;
    const struct member_settings *self = find_member(settings, name);
    if (!self && reader->report.findings->error_count > 0)
        return;
    if (!self) {
        struct guess guess = {.written = name};
        for (size_t i = 0; i < settings->member_count; i++)
            guess_offer(&guess, settings->members[i].profile.name);
        report_error(&reader->report, item_near(reader->root, "members"), "no member is named \"%.80s\"%s",
                     name, guess.text[0] ? guess.text : "; add its entry under \"members\"");
        return;
    }
    settings->self = self;
    settings->tls = self->tls.enabled ? self->tls : settings->tls;
    settings->shard = find_shard(settings, self->profile.shard);
    if (!settings->shard && self->profile.shard[0]) {
        struct shard_settings *shard = arena_new(&settings->arena, 1, sizeof *shard);
        shard_settings_init(shard, self->profile.shard);
        shard->undeclared = true;
        settings->shard = shard;
    }
}

/* Whether there is a file to read. A check for no member may run far from the hosts that hold it. */
static bool is_readable(struct reader *reader, const struct item *map, const char *key, const char *path)
{
    if (!path[0] || access(path, R_OK) == 0)
        return path[0];
    const char *cause = strerror(errno);
    bool is_key = path == reader->settings->key_file && errno == ENOENT;
    const char *remedy =
        is_key ? "; copy it from another member, or for a new cluster make it with `hearsay keygen`" : "";
    if (reader->settings->self)
        report_error(&reader->report, item_near(map, key), "%s: cannot read %s: %s%s", key, path, cause,
                     remedy);
    else
        report_advice(&reader->report, item_near(map, key), "%s: cannot read %s here: %s%s", key, path, cause,
                      remedy);
    return false;
}

static void check_tls_files(struct reader *reader, const struct item *map, const struct tls_settings *tls)
{
    is_readable(reader, map, "cert_file", tls->cert_file);
    is_readable(reader, map, "key_file", tls->key_file);
    is_readable(reader, map, "ca_file", tls->ca_file);
}

static void read_tokens(struct reader *reader, const char *rights, struct credentials *credentials)
{
    const struct item *map = item_find(item_find(reader->root, "api"), rights);
    struct error error;
    if (is_readable(reader, map, "token_file", credentials->token_file) &&
        !tokens_read(&credentials->tokens, credentials->token_file, &reader->settings->arena, &error))
        report_error(&reader->report, item_near(map, "token_file"), "token_file: %s", error.text);
}

static void read_service_secrets(struct reader *reader, struct shard_settings *shard, const struct item *map)
{
    check_tls_files(reader, item_find(map, "tls"), &shard->tls);
    if (!is_readable(reader, map, "password_file", shard->password_file))
        return;
    struct error error;
    const char *password = password_read(shard->password_file, &reader->settings->arena, &error);
    if (password)
        shard->password = password;
    else
        report_error(&reader->report, item_near(map, "password_file"), "password_file: %s", error.text);
}

static void read_secrets(struct reader *reader)
{
    struct settings *settings = reader->settings;
    const struct member_settings *self = settings->self;
    struct error error;
    if (is_readable(reader, reader->root, "key_file", settings->key_file) &&
        !keyring_read(&settings->keys, settings->key_file, &error))
        report_error(&reader->report, item_near(reader->root, "key_file"), "key_file: %s", error.text);
    check_tls_files(
        reader, self && self->tls.enabled ? member_item(reader, self, "tls") : item_find(reader->root, "tls"),
        &settings->tls);
    read_tokens(reader, "admin", &settings->api.admin);
    read_tokens(reader, "read_only", &settings->api.read_only);
    for (size_t i = 0; i < settings->config.shard_count; i++)
        if (!self || settings->shard == &settings->shards[i])
            read_service_secrets(reader, &settings->shards[i], reader->shards[i].value);
}

/* The directory's links are followed but not the file's own, which may lead into a store of versions. */
static void locate(struct settings *settings, const char *path)
{
    char *parent = dirname(arena_text(&settings->arena, path));
    char *directory = realpath(parent, nullptr);
    settings->directory = arena_text(&settings->arena, directory ? directory : parent);
    free(directory);
    const char *slash = strrchr(path, '/');
    size_t size = strlen(settings->directory) + strlen(path) + 2;
    char *absolute = arena_new(&settings->arena, size, 1);
    text_format(absolute, size, "%s/%s", settings->directory, slash ? slash + 1 : path);
    settings->path = path[0] == '/' ? settings->path : absolute;
}

struct settings *settings_load(const char *path, const char *name, struct findings *findings)
{
    struct reader reader;
    start(&reader, path, findings);
    reader.from_file = true;
    locate(reader.settings, path);

    struct error error;
    size_t size = 0;
    char *text = file_read(path, SETTINGS_SIZE_MAX, &size, &error);
    if (!text) {
        report_error(&reader.report, nullptr, "cannot read it: %s", error.text);
    } else if (read_text(&reader, (struct bytes){(const uint8_t *)text, size})) {
        if (name)
            choose_self(&reader, name);
        if (!name || reader.settings->self)
            read_secrets(&reader);
    }
    free(text);
    return finish(&reader);
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    cluster_config_fini(&settings->config);
    arena_fini(&settings->arena);
    explicit_bzero(&settings->keys, sizeof settings->keys);
    free(settings);
}
