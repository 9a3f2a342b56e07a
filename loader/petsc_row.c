#include "loader/petsc_row.h"

#include "core/memory.h"
#include "core/text.h"
#include "loader/scan.h"

enum { NAME_COLUMNS = 16, COUNT_COLUMNS = 8 };

/* The length of "d.ddde+dd" with this many decimals at the text, or 0. The exponent has exactly
 * two digits: what follows them is the next field. */
static size_t scientific_length(const char *at, size_t decimals)
{
    if (!pdb_is_digit(at[0]) || at[1] != '.' || strspn(at + 2, "0123456789") != decimals)
        return 0;
    at += 2 + decimals;
    const bool exponent = at[0] == 'e' && (at[1] == '+' || at[1] == '-') && pdb_is_digit(at[2]) &&
                          pdb_is_digit(at[3]);
    return exponent ? decimals + 6 : 0;
}

static bool take_field(const char **at, size_t length, double *value)
{
    char field[40] = "";

    if (length == 0 || length >= sizeof field)
        return false;
    memcpy(field, *at, length);
    *at += length;
    return pdb_parse_real(field, value);
}

static bool take_missing(const char **at, double *value)
{
    static const char *const words[] = {"n/a", "nan", "-nan", "inf"};

    *at = pdb_skip_space(*at);
    for (size_t i = 0; i < PDB_LENGTH(words); i++) {
        if (pdb_starts_with(*at, words[i])) {
            *at += strlen(words[i]);
            *value = NAN;
            return true;
        }
    }
    return false;
}

static bool take_scientific(const char **at, size_t decimals, double *value)
{
    return take_missing(at, value) || take_field(at, scientific_length(*at, decimals), value);
}

/* A ratio has one decimal. */
static bool take_ratio(const char **at, double *value)
{
    if (take_missing(at, value))
        return true;
    const size_t digits = strspn(*at, "0123456789");
    return digits > 0 && (*at)[digits] == '.' && pdb_is_digit((*at)[digits + 1]) &&
           take_field(at, digits + 2, value);
}

static char *start_of_word(const char *line, char *end)
{
    while (end > line && end[-1] != ' ')
        end--;
    return end;
}

/* "name   229 11.4" or, fused, "name   22911.4". Leaves the name in line. */
static bool split_counts(char *line, struct pdb_petsc_event *event)
{
    char *ratio = start_of_word(line, line + strlen(line));
    char *gap = ratio;
    const char *dot = strchr(ratio, '.');

    while (gap > line && gap[-1] == ' ')
        gap--;
    char *count = start_of_word(line, gap);
    const bool count_apart = count > line && count < gap &&
                             gap - line >= NAME_COLUMNS + COUNT_COLUMNS &&
                             count + strspn(count, "0123456789") == gap;
    if (!dot || dot == ratio)
        return false;
    if (!count_apart) {
        /* The count's column ends here; a longer one leaves the ratio its two digits. */
        const ptrdiff_t column = PDB_MAX(gap - line, NAME_COLUMNS) + COUNT_COLUMNS;
        count = ratio;
        ratio = gap = PDB_MAX(line + PDB_MIN(column, dot - 1 - line), count);
        if (gap - count == COUNT_COLUMNS - 1 && dot - 2 > gap)
            ratio = gap = ratio + (dot - 2 - gap);
    }
    const char *at = count;
    if (!pdb_parse_real(ratio, &event->count_ratio) ||
        !take_field(&at, (size_t)(gap - count), &event->count))
        return false;
    *count = '\0';
    event->name = pdb_trim(line);
    return *event->name;
}

bool pdb_petsc_parse_event(char *line, struct pdb_petsc_event *event)
{
    char *gap = strchr(line, ' ');
    double mean_length;

    while (gap && !scientific_length(gap + 1, 4) && !pdb_starts_with(gap + 1, "n/a "))
        gap = strchr(gap + 1, ' ');
    if (!gap)
        return false;
    const char *at = gap;
    if (!take_scientific(&at, 4, &event->time) || !take_ratio(&at, &event->time_ratio) ||
        !take_scientific(&at, 2, &event->flop) || !take_ratio(&at, &event->flop_ratio) ||
        !take_scientific(&at, 1, &event->messages) || !take_scientific(&at, 1, &mean_length) ||
        !take_scientific(&at, 1, &event->reductions))
        return false;
    while (gap > line && gap[-1] == ' ')
        gap--;
    *gap = '\0';
    return split_counts(line, event);
}

/* A value and its percentage of the run. */
static bool take_share(const char **at, size_t decimals, double *value)
{
    if (!take_scientific(at, decimals, value) || !(*at = strchr(*at, '%')))
        return false;
    ++*at;
    return true;
}

bool pdb_petsc_parse_stage(char *line, struct pdb_petsc_stage *stage)
{
    char *name = NULL;
    double mean_length;

    stage->number = strtol(line, &name, 10);
    if (name == line || *name++ != ':')
        return false;
    char *colon = strstr(name, ": ");
    while (colon && !scientific_length(colon + 2, 4))
        colon = strstr(colon + 1, ": ");
    if (!colon)
        return false;
    const char *at = colon + 1;
    *colon = '\0';
    stage->name = pdb_trim(name);
    return take_share(&at, 4, &stage->mean_time) && take_share(&at, 4, &stage->flop) &&
           take_share(&at, 3, &stage->messages) && take_share(&at, 3, &mean_length) &&
           take_share(&at, 3, &stage->reductions);
}
