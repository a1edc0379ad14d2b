/* The commands for a first start. */
#include "client/cli/commands.h"
#include "client/cli/files.h"
#include "client/cli/json.h"
#include "client/cli/output.h"
#include "config/describe.h"
#include "config/secrets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool create_both(const char *config_path, const char *key_path, struct error *error)
{
    char *text = config_template();
    bool created = file_create(config_path, 0644, text, error);
    free(text);
    if (!created || key_file_create(key_path, error))
        return created;
    unlink(config_path);
    return false;
}

int command_init(struct invocation *invocation)
{
    const char *directory = argument(invocation, 0);
    if (*directory && mkdir(directory, 0755) != 0 && errno != EEXIST)
        return fail("cannot create %s: %s", directory, strerror(errno));
    const char *slash = *directory && directory[strlen(directory) - 1] != '/' ? "/" : "";
    const char *config_path = format_text(&invocation->arena, "%s%scluster.yaml", directory, slash);
    const char *key_path = format_text(&invocation->arena, "%s%scluster.key", directory, slash);
    struct error error;
    if (!create_both(config_path, key_path, &error))
        return fail("%s", error.text);
    if (invocation->json) {
        print_json(json_pack("{ssss}", "configFile", config_path, "keyFile", key_path));
        return EXIT_DONE;
    }
    print_line("Wrote %s and %s.", config_path, key_path);
    print_line("Edit the members, copy both files to each host, and start each sidecar:");
    print_line("  hearsayd --config %s --name NAME", config_path);
    return EXIT_DONE;
}

int command_keygen(struct invocation *invocation)
{
    char key[CLUSTER_KEY_TEXT_SIZE];
    struct error error;
    if (!key_generate(key, &error))
        return fail("%s", error.text);
    /* `hearsay keygen > cluster.key` has the shell make a file that anyone can read. */
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode))
        fchmod(STDOUT_FILENO, output.st_mode & S_IRWXU);
    if (invocation->json)
        print_json(json_pack("{ss}", "key", key));
    else
        print_line("%s", key);
    return EXIT_DONE;
}

/* The demo is a program of its own, so that no other command waits for libpq and all that it loads. */
int command_demo(struct invocation *invocation)
{
    const char *given = option_text(invocation, "driver");
    const char *driver = given ? given : "redis";
    if (strcmp(driver, "redis") != 0 && strcmp(driver, "postgres") != 0)
        return usage_error(invocation, "--driver needs redis or postgres, not \"%s\"", driver);
    char program[PATH_MAX];
    struct error error;
    if (!path_beside_program(program, "../libexec/hearsay/demo", &error))
        return fail("%s", error.text);
    execl(program, program, driver, invocation->json ? "--json" : nullptr, nullptr);
    return fail("cannot run %s: %s", program, strerror(errno));
}
