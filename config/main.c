/* Prints what the table of keys generates, for the build target config_docs. */
#include "config/describe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments)
{
    char *text = count > 1 && strcmp(arguments[1], "schema") == 0 ? config_schema() : config_reference();
    fputs(text, stdout);
    free(text);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
