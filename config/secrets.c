#include "config/secrets.h"

#include "config/file.h"
#include "config/settings.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    SECRET_FILE_SIZE_MAX = 64 * 1024
};

struct secret_file {
    char *text;
    size_t size;
    char *rest;
    size_t line;
};

static void close_file(struct secret_file *file)
{
    explicit_bzero(file->text, file->size);
    free(file->text);
}

static bool open_file(struct secret_file *file, const char *path, struct error *error)
{
    *file = (struct secret_file){};
    file->text = file_read(path, SECRET_FILE_SIZE_MAX, &file->size, error);
    if (!file->text)
        return error_wrap(error, "cannot read %s", path);
    if (strlen(file->text) != file->size) {
        close_file(file);
        error_set(error, "%s is binary or UTF-16; save it as UTF-8", path);
        return false;
    }
    file->rest = file->text;
    return true;
}

/* The next line that is not blank, or NULL. Files that were joined can have a BOM on any line. */
static char *next_line(struct secret_file *file)
{
    for (char *line; (line = strsep(&file->rest, "\n"));) {
        file->line++;
        line += strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        size_t length = strlen(line);
        if (length > 0 && line[length - 1] == '\r')
            line[length - 1] = '\0';
        if (line[strspn(line, " \t\r")])
            return line;
    }
    return nullptr;
}

/* The next line that is no comment, without the spaces around it. */
static char *next_entry(struct secret_file *file)
{
    for (char *line; (line = next_line(file));) {
        line += strspn(line, " \t");
        for (char *end = line + strlen(line); end > line && isspace((unsigned char)end[-1]);)
            *--end = '\0';
        if (line[0] && line[0] != '#')
            return line;
    }
    return nullptr;
}

bool key_generate(char text[CLUSTER_KEY_TEXT_SIZE], struct error *error)
{
    uint8_t key[CLUSTER_KEY_SIZE];
    if (RAND_priv_bytes(key, sizeof key) != 1)
        return error_set(error, "the system has no source of random numbers");
    EVP_EncodeBlock((uint8_t *)text, key, sizeof key);
    explicit_bzero(key, sizeof key);
    return true;
}

static bool decode_key(uint8_t key[CLUSTER_KEY_SIZE], const char *text)
{
    uint8_t padded[CLUSTER_KEY_SIZE + 1];
    const size_t length = CLUSTER_KEY_TEXT_SIZE - 1;
    if (strlen(text) != length || strchr(text, '=') != text + length - 1 ||
        EVP_DecodeBlock(padded, (const uint8_t *)text, (int)length) != sizeof padded)
        return false;
    memcpy(key, padded, CLUSTER_KEY_SIZE);
    explicit_bzero(padded, sizeof padded);
    return true;
}

static bool decode_keys(struct keyring *keyring, struct secret_file *file, const char *path,
                        struct error *error)
{
    keyring->count = 0;
    for (const char *line; (line = next_entry(file));) {
        if (keyring->count == CLUSTER_KEYS_MAX)
            return error_set(error, "%s has more than %d keys; remove the old ones", path, CLUSTER_KEYS_MAX);
        if (!decode_key(keyring->keys[keyring->count++], line))
            return error_set(error,
                             "line %zu of %s is not a key (32 bytes in base64); `hearsay keygen` makes one",
                             file->line, path);
    }
    return keyring->count > 0 || error_set(error, "%s has no key; `hearsay keygen` makes one", path);
}

/* A shell's redirection leaves a file readable by all. A group that can only read was given it on purpose. */
static bool make_private(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !(status.st_mode & (S_IRWXO | S_IWGRP)))
        return true;
    if (chmod(path, status.st_mode & S_IRWXU) == 0 || !(status.st_mode & S_IRWXO))
        return true;
    return error_set(error,
                     "%s is open to every user, and cannot be made private (%s); give it mode 600 or 640",
                     path, strerror(errno));
}

bool keyring_read(struct keyring *keyring, const char *path, struct error *error)
{
    struct secret_file file;
    if (!open_file(&file, path, error))
        return false;
    bool read = decode_keys(keyring, &file, path, error) && make_private(path, error);
    close_file(&file);
    return read;
}

/* It must survive a header and a command line. */
static bool is_token(const char *text)
{
    while (*text > ' ' && *text < 0x7f)
        text++;
    return !*text;
}

bool tokens_read(struct text_list *tokens, const char *path, struct arena *arena, struct error *error)
{
    struct secret_file file;
    if (!open_file(&file, path, error))
        return false;
    *tokens = (struct text_list){.items = arena_new(arena, file.size / 2 + 2, sizeof(char *))};
    const char *line;
    while ((line = next_entry(&file)) && is_token(line))
        tokens->items[tokens->count++] = arena_text(arena, line);
    bool whole = !line;
    close_file(&file);
    if (!whole)
        return error_set(error, "line %zu of %s is not a token, which is ASCII with no spaces", file.line,
                         path);
    return tokens->count > 0 || error_set(error, "%s has no token; `hearsay keygen` makes one", path);
}

const char *password_read(const char *path, struct arena *arena, struct error *error)
{
    struct secret_file file;
    if (!open_file(&file, path, error))
        return nullptr;
    const char *line = next_line(&file);
    const char *password = line && !next_line(&file) ? arena_text(arena, line) : nullptr;
    if (!password)
        error_set(error, "%s must hold one line, the password, but %s", path, line ? "has more" : "is empty");
    close_file(&file);
    return password;
}
