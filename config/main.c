/* Prints the manual's page of keys, for the build target config_docs. */
#include "config/describe.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    char *text = config_reference();
    fputs(text, stdout);
    free(text);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
