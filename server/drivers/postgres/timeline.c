#include "drivers/postgres/timeline.h"

#include "core/base/memory.h"
#include "drivers/postgres/files.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static const char SIGNATURE[] = "# begun in Hearsay's epoch ";

enum {
    NUMBER_DIGITS = 8 /* with which the name of each file in pg_wal starts */
};

uint64_t lsn_parse(const char *text)
{
    char *end = nullptr;
    uint64_t high = strtoull(text, &end, 16);
    return *end == '/' ? high << 32 | strtoull(end + 1, nullptr, 16) : 0;
}

struct waypoint waypoint_parse(const char *text)
{
    char *rest = nullptr;
    uint32_t timeline = (uint32_t)strtoul(text, &rest, 10);
    return (struct waypoint){timeline, lsn_parse(rest)};
}

static struct timeline *newest(const struct lineage *lineage)
{
    return &lineage->timelines[lineage->count - 1];
}

/* A line "PARENT LSN reason" ends the timeline PARENT and begins the next one. */
static bool parse_line(struct lineage *lineage, const char *line)
{
    line += strspn(line, " \t\r");
    if (strncmp(line, SIGNATURE, strlen(SIGNATURE)) == 0)
        newest(lineage)->epoch = strtoull(line + strlen(SIGNATURE), nullptr, 10);
    if (!*line || *line == '#')
        return true;
    char *rest = nullptr;
    newest(lineage)->number = (uint32_t)strtoul(line, &rest, 10);
    uint64_t begin = lsn_parse(rest);
    lineage->timelines[lineage->count++].begin = begin;
    return begin != 0;
}

bool lineage_parse(struct lineage *lineage, uint32_t number, const char *text)
{
    size_t lines = 1;
    for (const char *at = text; *at; at++)
        lines += *at == '\n';
    lineage_fini(lineage);
    lineage->timelines = memory_new(lines + 1, sizeof(struct timeline));
    lineage->count = 1;
    char *copy = memory_copy_text(text);
    bool valid = true;
    for (char *rest = copy; valid && rest;)
        valid = parse_line(lineage, strsep(&rest, "\n"));
    free(copy);
    newest(lineage)->number = number;
    return valid;
}

static struct path history_name(uint32_t number)
{
    struct path name;
    text_format(name.text, PATH_SIZE, "%08" PRIX32 ".history", number);
    return name;
}

bool lineage_load(struct lineage *lineage, const char *pgdata, uint32_t number)
{
    /* The first timeline has no file. For PostgreSQL too, any other without one has no ancestors. */
    char *text = file_text(path_in(pgdata, "pg_wal").text, history_name(number).text);
    bool valid = lineage_parse(lineage, number, text ? text : "");
    free(text);
    return valid;
}

/* The highest timeline below `limit` with a file whose name goes on as `pattern`, or 0. */
static uint32_t highest_with(const char *pgdata, const char *pattern, uint32_t limit)
{
    DIR *wal = opendir(path_in(pgdata, "pg_wal").text);
    if (!wal)
        return 0;
    uint32_t highest = 0;
    for (const struct dirent *entry = readdir(wal); entry; entry = readdir(wal)) {
        if (strlen(entry->d_name) <= NUMBER_DIGITS || fnmatch(pattern, entry->d_name + NUMBER_DIGITS, 0) != 0)
            continue;
        char digits[NUMBER_DIGITS + 1];
        text_copy(digits, sizeof digits, entry->d_name);
        uint32_t number = (uint32_t)strtoul(digits, nullptr, 16);
        if (number > highest && number < limit)
            highest = number;
    }
    closedir(wal);
    return highest;
}

uint32_t timeline_newest(const char *pgdata)
{
    return highest_with(pgdata, "????????????????", UINT32_MAX);
}

bool timeline_forget_unreached(const char *pgdata, struct error *error)
{
    uint32_t reached = timeline_newest(pgdata);
    for (uint32_t number = UINT32_MAX;
         reached && (number = highest_with(pgdata, ".history", number)) > reached;)
        if (!file_remove(path_in(pgdata, "pg_wal").text, history_name(number).text, error))
            return false;
    return true;
}

static bool leads_to(const struct lineage *lineage, uint64_t offset, struct waypoint passed)
{
    for (size_t i = 0; i + 1 < lineage->count; i++)
        if (lineage->timelines[i].number == passed.timeline &&
            lineage->timelines[i + 1].begin < passed.offset)
            return false;
    return newest(lineage)->begin < offset;
}

/* A standby fetches history files even for a timeline that it cannot follow, and from an archive WAL too. */
bool lineage_find(struct lineage *lineage, const char *pgdata, uint64_t offset, struct waypoint passed,
                  uint64_t segment_size)
{
    if (!segment_size)
        return false;
    uint64_t last = offset - 1;
    char segment[NAME_SIZE];
    text_format(segment, sizeof segment, "%08" PRIX64 "%08" PRIX64, last >> 32,
                (last & UINT32_MAX) / segment_size);
    uint32_t number = highest_with(pgdata, segment, UINT32_MAX);
    while (number && !(lineage_load(lineage, pgdata, number) && leads_to(lineage, offset, passed)))
        number = highest_with(pgdata, segment, number);
    return number != 0;
}

void lineage_fini(struct lineage *lineage)
{
    free(lineage->timelines);
    lineage->timelines = nullptr;
    lineage->count = 0;
}

/* Without the epoch, which a copy of the file that came through the WAL archive may lack. */
static uint64_t identify(const struct timeline *timeline, uint64_t family)
{
    char text[NAME_SIZE];
    text_format(text, sizeof text, "%" PRIu32 " %" PRIu64, timeline->number, timeline->begin);
    return XXH3_64bits_withSeed(text, strlen(text), family) | 1;
}

struct position lineage_position(const struct lineage *lineage, uint64_t family, uint64_t offset)
{
    const struct timeline *own = newest(lineage);
    return (struct position){.family = family,
                             .history = identify(own, family),
                             .offset = offset,
                             .parent = lineage->count > 1 ? identify(own - 1, family) : 0,
                             .fork = own->begin};
}

enum kinship lineage_compare(const struct lineage *ours, uint64_t our_offset, const struct lineage *theirs,
                             uint64_t their_offset)
{
    size_t shared = 0;
    for (; shared < ours->count && shared < theirs->count; shared++) {
        const struct timeline *our = &ours->timelines[shared];
        const struct timeline *their = &theirs->timelines[shared];
        if (our->number != their->number)
            break;
        if (our->begin != their->begin || (our->epoch && their->epoch && our->epoch != their->epoch))
            return KINSHIP_CLASH;
    }
    if (shared < ours->count)
        return KINSHIP_DIVERGED;
    if (shared < theirs->count)
        return our_offset > theirs->timelines[shared].begin ? KINSHIP_DIVERGED : KINSHIP_BEHIND;
    return our_offset > their_offset ? KINSHIP_AHEAD : KINSHIP_BEHIND;
}

bool timeline_sign(const char *pgdata, uint32_t number, uint64_t epoch, struct error *error)
{
    struct path wal = path_in(pgdata, "pg_wal");
    char *text = file_text(wal.text, history_name(number).text);
    if (!text)
        return error_set(error, "cannot read the history of timeline %" PRIu32 ": %m", number);
    size_t size = strlen(text) + sizeof SIGNATURE + NAME_SIZE;
    text = memory_resize(text, size, 1);
    text_append(text, size, "%s%" PRIu64 "\n", SIGNATURE, epoch);
    bool written = file_write(wal.text, history_name(number).text, text, error);
    free(text);
    return written;
}
