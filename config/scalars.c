/* Types of one value: text, names, paths, flags, choices, numbers and durations. */
#include "config/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Under this, a bare number was probably meant in seconds. */
enum {
    DOUBTFUL_BARE_MS = 100
};

static bool read_text(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const char *text = read_scalar(reader, key, item);
    if (!text)
        return false;
    /* It may be a password, so it is not quoted. */
    if (strlen(text) > (size_t)key->high)
        return report_error(&reader->report, item, "%s: at most %" PRId64 " bytes fit", key->name, key->high);
    *(const char **)field = text;
    return true;
}

static bool read_name(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const char *text = read_scalar(reader, key, item);
    struct error error;
    if (!text)
        return false;
    if (text[0] && !name_check(text, &error))
        return reject(reader, key, item, text, "is not allowed: %s", error.text);
    *(const char **)field = text;
    return true;
}

static bool read_path(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const char *text = read_scalar(reader, key, item);
    if (!text)
        return false;
    if (!text[0] || strlen(text) >= PATH_MAX)
        return reject(reader, key, item, text, "is not a path: it is %s", text[0] ? "too long" : "empty");
    if (strncmp(text, "~/", 2) == 0)
        return reject(reader, key, item, text, "starts with \"~\", which only a shell knows; write ${HOME}");
    *(const char **)field = resolve_path(reader, text);
    return true;
}

static bool is_one_of(const char *text, size_t length, const char *words)
{
    while (*words) {
        size_t word = strcspn(words, " ");
        if (word == length && strncasecmp(text, words, length) == 0)
            return true;
        words += word + (words[word] == ' ');
    }
    return false;
}

static bool read_flag(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const char *text = read_scalar(reader, key, item);
    if (!text)
        return false;
    bool yes = is_one_of(text, strlen(text), "true yes on y 1");
    if (!yes && !is_one_of(text, strlen(text), "false no off n 0"))
        return reject(reader, key, item, text, "is neither true nor false");
    *(bool *)field = yes;
    return true;
}

static void write_flag(FILE *out, const struct key *, const void *field)
{
    fputs(*(const bool *)field ? "true" : "false", out);
}

/* "Push_Pull" and "pushpull" are "push-pull". */
static bool same_letters(const char *text, const char *choice)
{
    for (;; text++, choice++) {
        text += strspn(text, "-_ ");
        choice += *choice == '-';
        if (tolower((unsigned char)*text) != *choice || !*choice)
            return !*text && !*choice;
    }
}

int find_choice(const struct key *key, const char *text)
{
    static const char *const synonyms[][2] = {
        {"valkey", "redis"}, {"postgresql", "postgres"}, {"warn", "warning"}};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        text = same_letters(text, synonyms[i][0]) ? synonyms[i][1] : text;
    for (int i = 0; key->choices[i]; i++)
        if (key->choices[i][0] && same_letters(text, key->choices[i]))
            return i;
    return -1;
}

static bool read_choice(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const char *text = read_scalar(reader, key, item);
    if (!text)
        return false;
    int choice = find_choice(key, text);
    if (choice >= 0) {
        *(unsigned *)field = (unsigned)choice;
        return true;
    }
    struct guess guess = {.written = text};
    char choices[TEXT_SIZE] = "";
    for (size_t i = 0; key->choices[i]; i++) {
        guess_offer(&guess, key->choices[i]);
        text_append(choices, sizeof choices, "%s%s", i ? ", " : "", key->choices[i]);
    }
    return reject(reader, key, item, text, "is not one of %s%s", choices, guess.text);
}

static void write_choice(FILE *out, const struct key *key, const void *field)
{
    fputs(key->choices[*(const unsigned *)field], out);
}

/* Moves `text` past a number, which may have "_" between its digits. NAN if there is none. */
static double take_number(const char **text)
{
    char digits[40];
    size_t count = 0;
    const char *at = *text + (**text == '+');
    for (; count < sizeof digits - 1 && *at; at++) {
        bool exponent = count && tolower((unsigned char)*at) == 'e' && strspn(at + 1, "+-0123456789") > 0;
        bool sign = count && tolower((unsigned char)digits[count - 1]) == 'e' && strchr("+-", *at);
        if (isdigit((unsigned char)*at) || *at == '.' || exponent || sign)
            digits[count++] = *at;
        else if (*at != '_' || !count)
            break;
    }
    digits[count] = '\0';
    char *end;
    double number = strtod(digits, &end);
    *text = at;
    return count && !*end && !isdigit((unsigned char)*at) ? number : NAN;
}

static bool read_number(struct reader *reader, const struct key *key, const struct item *item, bool whole,
                        double *number)
{
    const char *text = read_scalar(reader, key, item);
    if (!text)
        return false;
    const char *rest = text;
    *number = take_number(&rest);
    if (!*rest && *number >= (double)key->low && *number <= (double)key->high &&
        (!whole || *number == floor(*number)))
        return true;
    return reject(reader, key, item, text, "is not a %snumber from %" PRId64 " to %" PRId64,
                  whole ? "whole " : "", key->low, key->high);
}

static bool read_count(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    double number;
    if (!read_number(reader, key, item, true, &number))
        return false;
    *(uint32_t *)field = (uint32_t)number;
    return true;
}

static void write_count(FILE *out, const struct key *, const void *field)
{
    fprintf(out, "%" PRIu32, *(const uint32_t *)field);
}

static bool read_real(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    double number;
    if (!read_number(reader, key, item, false, &number))
        return false;
    *(double *)field = number;
    return true;
}

static void write_real(FILE *out, const struct key *, const void *field)
{
    double number = *(const double *)field;
    char brief[40];
    text_format(brief, sizeof brief, "%.15g", number);
    fprintf(out, "%.*g", strtod(brief, nullptr) == number ? 15 : 17, number);
}

/* Moves `text` past a unit, and returns its length in milliseconds; NAN if there is none. */
static double take_unit(const char **text)
{
    static const struct {
        const char *words;
        double ms;
    } units[] = {
        {"us \xc2\xb5s usec microsecond microseconds", 0.001},
        {"ms msec msecs millis millisecond milliseconds", 1},
        {"s sec secs second seconds", 1000},
        {"m min mins minute minutes", 60 * 1000},
        {"h hr hrs hour hours", 3600 * 1000},
        {"d day days", 24 * 3600 * 1000},
    };
    const char *word = *text + strspn(*text, " ");
    size_t length = strcspn(word, " 0123456789");
    *text = word + length + strspn(word + length, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (is_one_of(word, length, units[i].words))
            return units[i].ms;
    return NAN;
}

/* "1m30s", "1.5 s", or a bare number of milliseconds. NAN if it is none of these. */
static double parse_duration(const char *text, bool *bare)
{
    double number = take_number(&text);
    *bare = !*text;
    if (*bare)
        return number;
    double total = number * take_unit(&text);
    while (*text && !isnan(total)) {
        number = take_number(&text);
        total += number * take_unit(&text);
    }
    return total;
}

bool duration_parse(duration_ms *duration, const char *text, struct error *error)
{
    bool bare;
    double ms = parse_duration(text, &bare);
    if (isnan(ms) || ms > (double)(INT64_C(1) << 48))
        return error_set(error, "is not a duration; write it like 500ms, 1.5s or 2m");
    if (bare && strchr(text, '.') && ms < DOUBTFUL_BARE_MS)
        return error_set(error, "needs a unit (did you mean \"%.20ss\"?)", text);
    if (fabs(ms - round(ms)) > 1e-6)
        return error_set(error, "is not a whole number of milliseconds");
    *duration = llround(ms);
    return true;
}

void duration_format(char out[DURATION_TEXT_SIZE], duration_ms ms)
{
    bool seconds = ms % 1000 == 0;
    text_format(out, DURATION_TEXT_SIZE, "%" PRId64 "%s", seconds ? ms / 1000 : ms, seconds ? "s" : "ms");
}

static bool read_duration(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const char *text = read_scalar(reader, key, item);
    if (!text)
        return false;
    duration_ms ms = 0;
    struct error error;
    if (!duration_parse(&ms, text, &error))
        return reject(reader, key, item, text, "%s", error.text);
    bool bare = isdigit((unsigned char)text[strlen(text) - 1]);
    if (ms < key->low || ms > key->high) {
        char low[DURATION_TEXT_SIZE];
        char high[DURATION_TEXT_SIZE];
        duration_format(low, key->low);
        duration_format(high, key->high);
        return reject(reader, key, item, text, "is not between %s and %s%s", low, high,
                      bare ? "; a bare number counts milliseconds" : "");
    }
    if (bare && ms > 0 && ms < DOUBTFUL_BARE_MS)
        report_advice(&reader->report, item, "%s: a bare %s counts milliseconds; write %sms or %ss",
                      key->name, text, text, text);
    *(duration_ms *)field = ms;
    return true;
}

static void write_duration(FILE *out, const struct key *, const void *field)
{
    char text[DURATION_TEXT_SIZE];
    duration_format(text, *(const duration_ms *)field);
    fputs(text, out);
}

/* Any value may be a string, since it may be a ${VARIABLE}. */
#define OR_STRING(type) "{\"type\": [\"" type "\", \"string\"]}"

const struct value_type text_type = {"text", "{\"type\": [\"string\", \"number\", \"boolean\"]}", read_text,
                                     .is_text = true};
const struct value_type name_type = {"name", OR_STRING("number"), read_name, .is_text = true};
const struct value_type path_type = {"path", "{\"type\": \"string\"}", read_path, .is_text = true};
const struct value_type flag_type = {"true or false", OR_STRING("boolean"), read_flag, .write = write_flag};
const struct value_type choice_type = {"", "{\"type\": \"string\"}", read_choice, .write = write_choice};
const struct value_type count_type = {"whole number", OR_STRING("integer"), read_count, .write = write_count};
const struct value_type real_type = {"number", OR_STRING("number"), read_real, .write = write_real};
const struct value_type duration_type = {"duration", OR_STRING("integer"), read_duration,
                                         .write = write_duration};
