/* ChaCha20-Poly1305, with the cluster's name bound into every use. */
#pragma once

#include "core/base/types.h"

enum {
    CIPHER_KEY_SIZE = 32,
    CIPHER_TAG_SIZE = 16
};

struct cipher_key {
    uint8_t bytes[CIPHER_KEY_SIZE];
};

/* No two things may be sealed with the same key and nonce. */
struct seal {
    const struct cipher_key *key;
    uint64_t nonce;
    struct bytes clear; /* authenticated, but not encrypted */
};

struct cipher *cipher_new(const char *cluster);
void cipher_free(struct cipher *cipher);

/* Writes CIPHER_TAG_SIZE bytes more than it reads. */
void cipher_seal(struct cipher *cipher, const struct seal *seal, struct bytes plain, uint8_t *out);
/* Writes CIPHER_TAG_SIZE bytes fewer than it reads. False if they are not authentic. */
bool cipher_open(struct cipher *cipher, const struct seal *seal, struct bytes sealed, uint8_t *out);

struct cipher_key cipher_derive(const struct cipher_key *key, struct bytes salt);
