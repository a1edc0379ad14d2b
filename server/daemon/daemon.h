/* hearsayd's life: start, reload, and an orderly stop. */
#pragma once

/* Runs the member `name` of the file at `path` until it is told to stop, or leaves. False if it could not
 * start; the log says why. The process must exit afterwards. */
bool daemon_run(const char *path, const char *name);
