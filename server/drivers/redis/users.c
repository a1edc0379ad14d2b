#include "drivers/redis/users.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>

#define USER_PREFIX "hearsay-replica-"
/* Grants nothing. It marks the users that we restricted, for a sidecar that has restarted since. */
#define RESTRICTED_MARK "+replconf|hearsay"

static void write_digest(char text[DIGEST_TEXT_SIZE], const uint8_t digest[SHA256_DIGEST_LENGTH])
{
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
        text_format(text + 2 * i, 3, "%02x", digest[i]);
}

struct login login_derive(const char *secret, uint64_t upstream_run_id, member_id replica)
{
    struct login login;
    text_format(login.user, sizeof login.user, USER_PREFIX "%016" PRIx64 "-%016" PRIx64, upstream_run_id,
                replica);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!HMAC(EVP_sha256(), secret, (int)strlen(secret), (const uint8_t *)login.user, strlen(login.user),
              digest, nullptr))
        abort(); /* out of memory */
    write_digest(login.password, digest);
    return login;
}

static bool is_ours(const char *user)
{
    return strncmp(user, USER_PREFIX, strlen(USER_PREFIX)) == 0;
}

static bool is_word(const char *text, size_t size, const char *word)
{
    return strlen(word) == size && strncmp(text, word, size) == 0;
}

/* Steps to the next rule, and returns its size. The selectors, in parentheses, come last and are left out. */
static size_t next_rule(const char **rule, size_t size)
{
    *rule += size + strspn(*rule + size, " ");
    return **rule == '(' ? 0 : strcspn(*rule, " ");
}

static bool has_rule(const struct acl_user *user, const char *wanted)
{
    const char *rule = user->rules;
    for (size_t size = 0; (size = next_rule(&rule, size)) > 0;)
        if (is_word(rule, size, wanted))
            return true;
    return false;
}

static bool may_acknowledge(const struct acl_user *user)
{
    static const char *const covering[] = {"@all",  "@admin",   "@dangerous",
                                           "@slow", "replconf", "replconf|ack"};
    bool allowed = false;
    const char *rule = user->rules;
    for (size_t size = 0; (size = next_rule(&rule, size)) > 0;)
        for (size_t i = 0; i < COUNT_OF(covering); i++)
            if (strchr("+-", *rule) && is_word(rule + 1, size - 1, covering[i]))
                allowed = *rule == '+';
    return allowed;
}

static void admit(struct batch *batch, const struct facts *facts, const struct login *login)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)login->password, strlen(login->password), digest);
    char password_rule[1 + DIGEST_TEXT_SIZE] = "#";
    write_digest(password_rule + 1, digest);
    for (size_t i = 0; i < facts->user_count; i++) {
        const struct acl_user *user = &facts->users[i];
        if (strcmp(user->name, login->user) == 0 && has_rule(user, "on") && has_rule(user, password_rule) &&
            may_acknowledge(user))
            return;
    }
    batch_add(batch, "ACL", "SETUSER", login->user, "reset", "on", password_rule, "+psync", "+sync",
              "+replconf", "+ping");
}

static bool is_listed(const struct acl_user *user, const struct login *logins, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(user->name, logins[i].user) == 0)
            return true;
    return false;
}

void users_admit(struct batch *batch, const struct facts *facts, const struct login *logins, size_t count)
{
    for (size_t i = 0; i < facts->user_count; i++)
        if (is_ours(facts->users[i].name) && !is_listed(&facts->users[i], logins, count))
            batch_add(batch, "ACL", "DELUSER", facts->users[i].name);
    for (size_t i = 0; i < count; i++)
        admit(batch, facts, &logins[i]);
}

void users_forbid_acks(struct batch *batch, const struct facts *facts)
{
    for (size_t i = 0; i < facts->user_count; i++) {
        const struct acl_user *user = &facts->users[i];
        if (is_ours(user->name) || !may_acknowledge(user))
            continue;
        batch_add(batch, "ACL", "SETUSER", user->name, "-replconf");
        /* What `redis-cli --rdb` sends. Rules on a first argument are deprecated, so nothing rests on these.
         */
        batch_add(batch, "ACL", "SETUSER", user->name, RESTRICTED_MARK, "+replconf|capa",
                  "+replconf|rdb-only", "+replconf|rdb-filter-only")
            ->optional = true;
    }
}

void users_allow_acks(struct batch *batch, const struct facts *facts)
{
    for (size_t i = 0; i < facts->user_count; i++)
        if (has_rule(&facts->users[i], RESTRICTED_MARK) && !may_acknowledge(&facts->users[i]))
            batch_add(batch, "ACL", "SETUSER", facts->users[i].name, "+replconf")->optional = true;
}

bool users_must_be_local(const struct facts *facts)
{
    for (size_t i = 0; i < facts->user_count; i++)
        if (strcmp(facts->users[i].name, "default") == 0 && has_rule(&facts->users[i], "nopass"))
            return strcmp(facts->settings[SETTING_PROTECTED_MODE], "yes") == 0;
    return false;
}

static bool is_admitted(const struct acl_user *user)
{
    return is_ours(user->name) && has_rule(user, "on");
}

bool users_on_server(const struct facts *facts)
{
    for (size_t i = 0; i < facts->user_count; i++)
        if (is_admitted(&facts->users[i]))
            return true;
    return is_ours(facts->settings[SETTING_UPSTREAM_USER]);
}

/* Links that are up stay up. */
static void switch_logins(struct batch *batch, const struct facts *facts, bool on)
{
    if (is_ours(facts->settings[SETTING_UPSTREAM_USER]))
        batch_add(batch, "CONFIG", "SET", redis_setting_names[SETTING_UPSTREAM_PASSWORD],
                  on ? facts->settings[SETTING_UPSTREAM_PASSWORD] : "disabled");
    for (size_t i = 0; i < facts->user_count; i++)
        if (is_admitted(&facts->users[i]))
            batch_add(batch, "ACL", "SETUSER", facts->users[i].name, on ? "on" : "off");
}

/* Rewriting a primary's file drops the replicaof line that would have started it read-only. Since no replica
 * can log in after a restart, requiring one refuses writes as surely. */
static void rewrite_closed(struct batch *batch, const struct facts *facts)
{
    bool open = !facts->replication.replica && strcmp(facts->settings[SETTING_MIN_REPLICAS], "0") == 0;
    if (open)
        batch_add(batch, "CONFIG", "SET", redis_setting_names[SETTING_MIN_REPLICAS], "1");
    batch_add(batch, "CONFIG", "REWRITE")->optional = true;
    if (open)
        batch_add(batch, "CONFIG", "SET", redis_setting_names[SETTING_MIN_REPLICAS], "0");
}

void users_unsave(struct batch *batch, const struct facts *facts, const struct saves *dealt_with)
{
    /* CONFIG RESETSTAT makes the counts start again. */
    bool rewritten = facts->saves.rewrites && facts->saves.rewrites != dealt_with->rewrites;
    bool saved = facts->saves.acl_saves && facts->saves.acl_saves != dealt_with->acl_saves;
    if (!rewritten && !saved)
        return;
    switch_logins(batch, facts, false);
    if (rewritten)
        rewrite_closed(batch, facts);
    if (saved)
        batch_add(batch, "ACL", "SAVE")->optional = true;
    switch_logins(batch, facts, true);
}
