#include "drivers/postgres/own_files.h"

#include "core/base/memory.h"
#include "drivers/postgres/files.h"
#include "hub/files.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct own_file {
    struct dirent *entry;
    char *text; /* of a file, or NULL */
    mode_t mode;
    struct path link; /* or "" */
};

static int is_own(const struct dirent *entry)
{
    return fnmatch("@(*.@(conf|opts|crt|key|pem|crl)|log|pg_log)", entry->d_name, FNM_EXTMATCH) == 0;
}

static void save(struct own_file *file, const char *pgdata)
{
    struct path path = path_in(pgdata, file->entry->d_name);
    struct stat status;
    if (readlink(path.text, file->link.text, PATH_SIZE - 1) > 0) {
        unlink(path.text);
    } else if (stat(path.text, &status) == 0 && S_ISREG(status.st_mode)) {
        file->text = file_text(pgdata, file->entry->d_name);
        file->mode = status.st_mode & ACCESSPERMS;
        if (file->text && access(path.text, W_OK) != 0)
            unlink(path.text);
    }
}

struct own_files own_files_save(const char *pgdata)
{
    struct dirent **entries = nullptr;
    int count = scandir(pgdata, &entries, is_own, nullptr);
    struct own_files own = {.count = count > 0 ? (size_t)count : 0};
    own.files = memory_new(own.count + 1, sizeof *own.files);
    for (size_t i = 0; i < own.count; i++) {
        own.files[i].entry = entries[i];
        save(&own.files[i], pgdata);
    }
    free(entries);
    return own;
}

static bool restore(const struct own_file *file, const char *pgdata, struct error *error)
{
    struct path path = path_in(pgdata, file->entry->d_name);
    if (file->text)
        return file_write(pgdata, file->entry->d_name, file->text, error) &&
               (chmod(path.text, file->mode) == 0 ||
                error_set(error, "cannot set the mode of %s: %m", path.text));
    if (!*file->link.text)
        return true;
    tree_remove(path.text);
    return (symlink(file->link.text, path.text) == 0 || error_set(error, "cannot link %s: %m", path.text)) &&
           directory_sync(pgdata, error);
}

bool own_files_restore(struct own_files *own, const char *pgdata, struct error *error)
{
    bool restored = true;
    for (size_t i = 0; i < own->count; i++) {
        restored = restore(&own->files[i], pgdata, error) && restored;
        free(own->files[i].entry);
        free(own->files[i].text);
    }
    free(own->files);
    return restored;
}
