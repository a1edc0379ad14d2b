#include "client/cli/files.h"

#include "config/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool file_create(const char *path, mode_t mode, const char *text, struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return error_set(error, "cannot create %s: %s", path, strerror(errno));
    bool written = dprintf(fd, "%s", text) >= 0 && fsync(fd) == 0;
    if (!written) {
        error_set(error, "cannot write %s: %s", path, strerror(errno));
        unlink(path);
    }
    close(fd);
    return written;
}

bool key_file_create(const char *path, struct error *error)
{
    char line[CLUSTER_KEY_TEXT_SIZE + 1];
    if (!key_generate(line, error))
        return false;
    text_append(line, sizeof line, "\n");
    return file_create(path, 0600, line, error);
}

bool path_beside_program(char out[PATH_MAX], const char *relative, struct error *error)
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return error_set(error, "cannot find this program's own directory: %s", strerror(errno));
    text_format(out, PATH_MAX, "%s/%s", dirname(program), relative);
    return true;
}
