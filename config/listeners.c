/* Types that hold addresses. Each is kept in one spelling, so that equal addresses are equal text. */
#include "config/address.h"
#include "config/reader.h"

#include <string.h>
#include <sys/un.h>

static const char *tidy_address(struct reader *reader, const struct key *key, const struct item *item,
                                const char *text)
{
    bool is_bus = key->type == &bus_type || key->type == &seeds_type;
    bool advertised = is_bus || strcmp(key->name, "service") == 0;
    struct host_port address;
    struct error error;
    if (!address_parse(&address, text, &error)) {
        /* A URL may hold a password. */
        reject(reader, key, item, strchr(text, '@') ? "..." : text, "is not an address: %s", error.text);
    } else if (advertised && address_is_wildcard(&address)) {
        reject(reader, key, item, text, "cannot be dialled; give the address at which others reach it%s",
               key->type == &bus_type ? ", and put this one in \"bind\"" : "");
    } else if ((is_bus || key->type == &bind_type) && address.port == UINT16_MAX) {
        reject(reader, key, item, text, "leaves no next port for the survey socket; pick a lower one");
    } else {
        char tidy[ADDRESS_SIZE];
        address_format(tidy, &address);
        return arena_text(&reader->settings->arena, tidy);
    }
    return nullptr;
}

static bool store(const char *text, void *field)
{
    if (text)
        *(const char **)field = text;
    return text != nullptr;
}

static bool read_address(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const char *text = read_scalar(reader, key, item);
    return text && store(tidy_address(reader, key, item, text), field);
}

/* Keys are read in the table's order, so the bus's port is known by now. */
static bool read_bind(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const struct member_settings *member = (void *)((char *)field - offsetof(struct member_settings, bind));
    const char *text = read_scalar(reader, key, item);
    if (!text)
        return false;
    const char *colon = strrchr(text, ':');
    const char *port = strrchr(member->profile.bus, ':');
    bool host_alone = !colon || strchr(colon, ']') || strcmp(text, "::") == 0;
    char whole[2 * ADDRESS_SIZE];
    text_format(whole, sizeof whole, "%s%s", strcmp(text, "::") == 0 ? "[::]" : text, port ? port : ":1");
    return store(tidy_address(reader, key, item, host_alone ? whole : text), field);
}

static const char *tidy_socket(struct reader *reader, const struct key *key, const struct item *item,
                               const char *text)
{
    const char *written = text + strlen(strncmp(text, "unix:///", 8) == 0 ? "unix://" : "unix:");
    const char *path = resolve_path(reader, written);
    const size_t room = sizeof((struct sockaddr_un *)nullptr)->sun_path;
    if (!written[0] || strlen(path) >= room) {
        reject(reader, key, item, text, "needs a path that takes 1 to %zu bytes in full", room - 1);
        return nullptr;
    }
    char tidy[ADDRESS_SIZE];
    text_format(tidy, sizeof tidy, "unix:%s", path);
    return arena_text(&reader->settings->arena, tidy);
}

static bool read_grpc(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const char *text = read_scalar(reader, key, item);
    /* If it is wrong, its default must not go on to clash with something. */
    store("", field);
    if (!text)
        return false;
    return store((strncasecmp(text, "unix:", 5) == 0 ? tidy_socket : tidy_address)(reader, key, item, text),
                 field);
}

static void write_address(FILE *out, const struct key *, const void *field)
{
    fputs(*(const char *const *)field, out);
}

static bool take_seed(struct reader *reader, const struct key *key, const struct item *item, char *word,
                      void *field)
{
    const char *address = tidy_address(reader, key, item, word);
    if (address)
        text_list_add(field, address, &reader->settings->arena);
    return address != nullptr;
}

static bool read_seeds(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    return read_each(reader, key, item, take_seed, field);
}

#define STRING "{\"type\": \"string\"}"

const struct value_type address_type = {"host:port", STRING, read_address, .is_text = true};
const struct value_type bus_type = {"host:port", STRING, read_address, .is_text = true};
const struct value_type bind_type = {"host or host:port", STRING, read_bind, .is_text = true};
const struct value_type grpc_type = {"host:port or unix:PATH", STRING, read_grpc, write_address, true};
const struct value_type seeds_type = {"list of host:port", LIST_SCHEMA, .read = read_seeds};
