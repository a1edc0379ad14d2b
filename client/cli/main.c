#include "client/cli/commands.h"
#include "client/cli/output.h"

#include <errno.h>
#include <string.h>

static int run(struct invocation *invocation)
{
    if (option_text(invocation, "help"))
        return command_help(invocation);
    if (option_text(invocation, "version"))
        return command_version(invocation);
    if (invocation->command)
        return invocation->command->run(invocation);
    command_help(invocation);
    return EXIT_USAGE;
}

int main(int count, char **words)
{
    if (count > 2 && strcmp(words[1], "--complete") == 0) {
        offer_completions(count - 2, words + 2);
        return EXIT_DONE;
    }
    setvbuf(stderr, nullptr, _IOLBF, BUFSIZ);
    struct invocation invocation;
    int status = invocation_parse(&invocation, count, words);
    if (status == EXIT_DONE)
        status = run(&invocation);
    invocation_fini(&invocation);
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail("cannot write the output: %s", strerror(errno));
    return status;
}
