#include "bus/cipher.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#include <endian.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>

enum {
    NONCE_SIZE = 12
};

struct cipher {
    EVP_CIPHER_CTX *context;
    char cluster[NAME_SIZE]; /* padded with zeros, so that it cannot run into what follows it */
};

/* Nothing that a peer sends can make these calls fail, and going on could send plain text. */
static void require(int status)
{
    if (status != 1)
        abort();
}

struct cipher *cipher_new(const char *cluster)
{
    struct cipher *cipher = memory_new(1, sizeof *cipher);
    text_copy(cipher->cluster, sizeof cipher->cluster, cluster);
    cipher->context = EVP_CIPHER_CTX_new();
    require(EVP_CipherInit_ex(cipher->context, EVP_chacha20_poly1305(), nullptr, nullptr, nullptr, 1));
    return cipher;
}

void cipher_free(struct cipher *cipher)
{
    EVP_CIPHER_CTX_free(cipher->context);
    free(cipher);
}

static void feed(struct cipher *cipher, struct bytes input, uint8_t *out)
{
    int size = 0;
    if (input.size > 0)
        require(EVP_CipherUpdate(cipher->context, out, &size, input.data, (int)input.size));
}

static void begin(struct cipher *cipher, const struct seal *seal, bool encrypt)
{
    uint8_t nonce[NONCE_SIZE] = {};
    memcpy(nonce, &(uint64_t){htobe64(seal->nonce)}, sizeof seal->nonce);
    require(EVP_CipherInit_ex(cipher->context, nullptr, nullptr, seal->key->bytes, nonce, encrypt));
    feed(cipher, (struct bytes){(const uint8_t *)cipher->cluster, sizeof cipher->cluster}, nullptr);
    feed(cipher, seal->clear, nullptr);
}

void cipher_seal(struct cipher *cipher, const struct seal *seal, struct bytes plain, uint8_t *out)
{
    int size = 0;
    begin(cipher, seal, true);
    feed(cipher, plain, out);
    require(EVP_CipherFinal_ex(cipher->context, out + plain.size, &size));
    require(EVP_CIPHER_CTX_ctrl(cipher->context, EVP_CTRL_AEAD_GET_TAG, CIPHER_TAG_SIZE, out + plain.size));
}

bool cipher_open(struct cipher *cipher, const struct seal *seal, struct bytes sealed, uint8_t *out)
{
    if (sealed.size < CIPHER_TAG_SIZE)
        return false;
    struct bytes body = {sealed.data, sealed.size - CIPHER_TAG_SIZE};
    uint8_t tag[CIPHER_TAG_SIZE];
    memcpy(tag, body.data + body.size, sizeof tag);
    int size = 0;
    begin(cipher, seal, false);
    feed(cipher, body, out);
    require(EVP_CIPHER_CTX_ctrl(cipher->context, EVP_CTRL_AEAD_SET_TAG, sizeof tag, tag));
    return EVP_CipherFinal_ex(cipher->context, out + body.size, &size) == 1;
}

struct cipher_key cipher_derive(const struct cipher_key *key, struct bytes salt)
{
    struct cipher_key derived;
    require(HMAC(EVP_sha256(), key->bytes, sizeof key->bytes, salt.data, salt.size, derived.bytes, nullptr) !=
            nullptr);
    return derived;
}
