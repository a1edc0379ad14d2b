/* Work on directories. These calls block. */
#pragma once

/* Makes its list of names durable. Sets errno on failure. */
bool sync_directory(const char *path);
/* As far as it can, and following no link. */
void tree_remove(const char *path);
