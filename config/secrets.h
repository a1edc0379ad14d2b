/* Files that hold secrets, one to a line. A BOM, CRLF and blank lines make no difference. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"

enum {
    CLUSTER_KEY_SIZE = 32,
    CLUSTER_KEY_TEXT_SIZE = 45, /* in base64 */
    CLUSTER_KEYS_MAX = 8
};

/* The first key encrypts, and any of them decrypts. */
struct keyring {
    size_t count;
    uint8_t keys[CLUSTER_KEYS_MAX][CLUSTER_KEY_SIZE];
};

struct text_list;

bool key_generate(char text[CLUSTER_KEY_TEXT_SIZE], struct error *error);
/* Makes the file private to its owner, and fails if it is open to all and cannot be changed. */
bool keyring_read(struct keyring *keyring, const char *path, struct error *error);
/* One or more tokens. */
bool tokens_read(struct text_list *tokens, const char *path, struct arena *arena, struct error *error);
/* The file's one line, spaces included; NULL on failure. */
const char *password_read(const char *path, struct arena *arena, struct error *error);
