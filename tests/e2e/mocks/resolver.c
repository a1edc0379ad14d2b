/* Resolves NAME.test to the address in the file $MOCK_HOSTS/NAME.test. While the file $MOCK_HOSTS/hang
 * exists, such a lookup hangs. No name is ever passed on to the real resolver. */
#include <dlfcn.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

static const char *host_file(char path[PATH_MAX], const char *name)
{
    snprintf(path, PATH_MAX, "%s/%s", getenv("MOCK_HOSTS"), name);
    return path;
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req, struct addrinfo **pai)
{
    char path[PATH_MAX];
    char ip[64] = "";
    if (name && strstr(name, ".test")) {
        while (access(host_file(path, "hang"), F_OK) == 0)
            usleep(20000);
        FILE *file = fopen(host_file(path, name), "re");
        if (!file)
            return EAI_NONAME;
        name = fgets(ip, sizeof ip, file);
        fclose(file);
    }
    struct addrinfo numeric = req ? *req : (struct addrinfo){};
    numeric.ai_flags |= AI_NUMERICHOST;
    return ((resolver *)dlsym(RTLD_NEXT, "getaddrinfo"))(name, service, &numeric, pai);
}
