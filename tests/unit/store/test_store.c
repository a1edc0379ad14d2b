#include "suite.h"

#include "hub/files.h"
#include "hub/hub_host.h"
#include "hub/log.h"
#include "hub/task.h"
#include "store/store.h"

#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FILE_SIZE_MAX = 256 * 1024
};

static char root[] = "/tmp/hearsay-store-XXXXXX";
static struct event_base *loop;
static struct error error;
static uint64_t last_given, last_answered;
static char last_failure[TEXT_SIZE];
static char contents[TEXT_SIZE];

static void on_written(void *, uint64_t sequence, const char *failure)
{
    ck_assert_uint_eq(sequence, ++last_answered);
    text_copy(last_failure, sizeof last_failure, failure);
}

static bool list_value(void *, const char *key, struct bytes value, struct error *)
{
    text_append(contents, sizeof contents, "%s=%.*s ", key, (int)value.size, (const char *)value.data);
    return true;
}

static struct store *open_as(const char *cluster, const char *name)
{
    return store_open(&(struct store_setup){loop, "data/a", cluster, name, on_written, nullptr}, &error);
}

static struct store *begin(void)
{
    contents[0] = '\0';
    struct store *store = open_as("shop", "a");
    ck_assert_msg(store && store_read(store, list_value, nullptr, &error) && store_begin(store, &error), "%s",
                  error.text);
    return store;
}

static void put(struct store *store, const char *key, const char *value)
{
    store_write(store, ++last_given, key, (struct bytes){(const uint8_t *)value, strlen(value)});
}

static void settle(struct store *store)
{
    store_flush(store);
    while (last_answered < last_given)
        event_base_loop(loop, EVLOOP_ONCE);
}

static void make_state(bool crash)
{
    pid_t child = fork();
    if (child == 0) {
        loop = task_loop_new();
        struct store *store = begin();
        put(store, "vote", "for b in epoch 7");
        settle(store);
        if (!crash)
            store_close(store);
        raise(SIGKILL);
    }
    waitpid(child, nullptr, 0);
}

static size_t read_file(const char *path, char *data)
{
    int fd = open(path, O_RDONLY);
    ssize_t size = fd < 0 ? 0 : read(fd, data, FILE_SIZE_MAX);
    close(fd);
    return (size_t)size;
}

static void overwrite(const char *path, const char *found)
{
    static char data[FILE_SIZE_MAX];
    const char *at = memmem(data, read_file(path, data), found, strlen(found));
    ck_assert_ptr_nonnull(at);
    int fd = open(path, O_WRONLY);
    ck_assert_int_eq(pwrite(fd, "#", 1, at - data), 1);
    close(fd);
}

static void set_up(void)
{
    log_configure(SEVERITY_ERROR, false);
    ck_assert(mkdtemp(root) && chdir(root) == 0);
    loop = task_loop_new();
}

static void tear_down(void)
{
    tree_remove(root);
}

START_TEST(writes_last_in_order_and_the_generation_grows)
{
    struct store *store = begin();
    member_id id = store_id(store);
    ck_assert(id != NOBODY && store_generation(store) == 1);
    put(store, "x", "1");
    put(store, "y", "2");
    put(store, "x", "3");
    put(store, "y", "");
    settle(store);
    ck_assert_str_eq(last_failure, "");
    put(store, "z", "4");
    store_close(store);

    store = begin();
    ck_assert_str_eq(contents, "x=3 z=4 ");
    ck_assert(store_id(store) == id && store_generation(store) == 2);
    store_close(store);
}

START_TEST(a_crash_loses_nothing_and_files_are_private)
{
    make_state(true);
    static const char *const paths[] = {"data/a", "data/a/state.db", "data/a/state.db-wal", "data/a/lock"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        ck_assert(stat(paths[i], &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0);
    }
    store_close(begin());
    ck_assert_str_eq(contents, "vote=for b in epoch 7 ");
}

START_TEST(another_members_directory_is_refused)
{
    make_state(false);
    ck_assert_ptr_null(_i == 0 ? open_as("shop", "b") : open_as("bank", "a"));
    ck_assert_ptr_nonnull(strstr(error.text, "belongs to the member \"a\" of the cluster \"shop\""));
}

START_TEST(a_later_format_is_refused)
{
    make_state(false);
    sqlite3 *db = nullptr;
    sqlite3_open("data/a/state.db", &db);
    ck_assert_int_eq(sqlite3_exec(db, "PRAGMA user_version = 2", nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(db);
    ck_assert_ptr_null(open_as("shop", "a"));
    ck_assert_ptr_nonnull(strstr(error.text, "has format 2"));
}

/* Overwrites a byte of `found`; or else cuts the file to `size`, or removes it if that is negative. */
static const struct damage {
    bool crash;
    const char *path;
    const char *found;
    off_t size;
} damages[] = {
    {false, "data/a/state.db", nullptr, 0},      {false, "data/a/state.db", nullptr, 1},
    {false, "data/a/state.db", nullptr, 4096},   {false, "data/a/state.db", nullptr, 8000},
    {false, "data/a/state.db", nullptr, -1},     {false, "data/a/state.db", "SQLite", 0},
    {false, "data/a/state.db", "epoch 7", 0},    {false, "data/a/state.db", "store/id", 0},
    {true, "data/a/state.db", nullptr, 0},       {true, "data/a/state.db", nullptr, -1},
    {true, "data/a/state.db-wal", nullptr, 0},   {true, "data/a/state.db-wal", nullptr, 5000},
    {true, "data/a/state.db-wal", "epoch 7", 0}, {true, "data/a/state.db-wal", nullptr, -1},
};

START_TEST(damage_is_refused_and_left_as_it_is)
{
    const struct damage *damage = &damages[_i];
    make_state(damage->crash);
    if (damage->found)
        overwrite(damage->path, damage->found);
    else
        ck_assert_int_eq(damage->size < 0 ? unlink(damage->path) : truncate(damage->path, damage->size), 0);
    static char before[2 * FILE_SIZE_MAX];
    static char after[2 * FILE_SIZE_MAX];
    read_file("data/a/state.db", before);
    read_file("data/a/state.db-wal", before + FILE_SIZE_MAX);
    for (int attempt = 0; attempt < 2; attempt++) {
        ck_assert_ptr_null(open_as("shop", "a"));
        ck_assert_msg(strstr(error.text, "state.db is damaged"), "%s", error.text);
    }
    read_file("data/a/state.db", after);
    read_file("data/a/state.db-wal", after + FILE_SIZE_MAX);
    ck_assert(memcmp(before, after, sizeof before) == 0);
}

START_TEST(a_failed_write_is_reported_and_changes_nothing)
{
    struct store *store = begin();
    static char large[FILE_SIZE_MAX];
    memset(large, 'x', sizeof large - 1);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_SIZE_MAX / 2, FILE_SIZE_MAX / 2});
    put(store, "small", "1");
    put(store, "large", large);
    settle(store);
    ck_assert_msg(strstr(last_failure, "cannot write data/a/state.db"), "%s", last_failure);
    put(store, "later", "2");
    settle(store);
    ck_assert_str_eq(last_failure, "");
    store_close(store);
    store_close(begin());
    ck_assert_str_eq(contents, "later=2 ");
}

static void count_entry(void *context, const struct history_entry *kept)
{
    uint64_t *next = context;
    ck_assert_uint_eq(kept->sequence, (*next)++);
    ck_assert(kept->entry.kind == JOURNAL_VOTED && kept->entry.epoch == 3 && kept->unix_us == 5);
    ck_assert_str_eq(kept->entry.text, "it's a vote");
}

static uint64_t run_with_history(uint64_t oldest, uint64_t added)
{
    struct store *store = open_as("shop", "a");
    uint64_t next = oldest;
    store_read_history(store, count_entry, &next);
    for (uint64_t i = 0; i < added; i++)
        store_add_history(
            store, &(struct history_entry){next + i, 5, {JOURNAL_VOTED, "cache", "b", 3, "it's a vote"}});
    store_close(store);
    return next - oldest;
}

START_TEST(the_history_is_bounded_and_its_loss_stops_nothing)
{
    ck_assert_uint_eq(run_with_history(1, HISTORY_MAX + 10), 0);
    ck_assert_uint_eq(run_with_history(11, 0), HISTORY_MAX);
    overwrite("data/a/history.db", "SQLite");
    ck_assert_uint_eq(run_with_history(1, 2), 0);
    ck_assert_uint_eq(run_with_history(1, 0), 2);
    ck_assert_int_eq(access("data/a/history.db.damaged", F_OK), 0);
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("store");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, writes_last_in_order_and_the_generation_grows);
    tcase_add_test(tests, a_crash_loses_nothing_and_files_are_private);
    tcase_add_loop_test(tests, another_members_directory_is_refused, 0, 2);
    tcase_add_test(tests, a_later_format_is_refused);
    tcase_add_loop_test(tests, damage_is_refused_and_left_as_it_is, 0, COUNT_OF(damages));
    tcase_add_test(tests, a_failed_write_is_reported_and_changes_nothing);
    tcase_add_test(tests, the_history_is_bounded_and_its_loss_stops_nothing);
    Suite *suite = suite_create("store");
    suite_add_tcase(suite, tests);
    return suite;
}
