#include "config/guess.h"

#include "core/base/text.h"

#include <ctype.h>
#include <string.h>

static bool within_edits(const char *left, const char *right, unsigned edits)
{
    while (*left && tolower((unsigned char)*left) == tolower((unsigned char)*right)) {
        left++;
        right++;
    }
    if (!*left || !*right)
        return strnlen(*left ? left : right, edits + 1) <= edits;
    if (edits-- == 0)
        return false;
    bool swapped = left[0] == right[1] && left[1] == right[0];
    return within_edits(left + 1, right + 1, edits) || within_edits(left + 1, right, edits) ||
           within_edits(left, right + 1, edits) || (swapped && within_edits(left + 2, right + 2, edits));
}

void guess_offer(struct guess *guess, const char *name)
{
    size_t length = strlen(name);
    unsigned distance = 0;
    while (distance <= GUESS_EDITS_MAX && !within_edits(guess->written, name, distance))
        distance++;
    /* Beyond a slip of the fingers, one name may hold the other: "timeout" for "node_timeout". */
    bool part = length > 3 && strnlen(guess->written, 4) > 3 &&
                (strcasestr(name, guess->written) || strcasestr(guess->written, name));
    bool near = distance <= GUESS_EDITS_MAX && 2 * distance < length;
    if ((near || part) && (!guess->text[0] || distance < guess->distance)) {
        guess->distance = distance;
        text_format(guess->text, sizeof guess->text, " (did you mean \"%s\"?)", name);
    }
}
