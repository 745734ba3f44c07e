#include "core/base/option_value.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/numbers.h"

enum { EXPECTATION_SIZE = 256 };

static seg_status refuse(seg_context *context, const seg_option *option, const char *text,
                         const char *expectation)
{
    return seg_fail(context, SEG_INVALID, "option '%s' is '%.60s', but must be %s", option->name,
                    text, expectation);
}

static seg_status parse_boolean(seg_context *context, const char *text, seg_value *value)
{
    static const char *const spellings[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t index = 0; index < SEG_COUNT(spellings); index++) {
        if (strcasecmp(text, spellings[index]) == 0) {
            value->number = (double)(index % 2);
            return SEG_OK;
        }
    }
    return refuse(context, value->option, text, "true or false");
}

static seg_status parse_choice(seg_context *context, const char *text, seg_value *value)
{
    const char *const *choices = value->option->choices;
    char expectation[EXPECTATION_SIZE] = "one of";
    for (int index = 0; choices[index]; index++) {
        if (strcmp(text, choices[index]) == 0) {
            value->number = index;
            value->text = choices[index];
            return SEG_OK;
        }
        const size_t length = strlen(expectation);
        snprintf(expectation + length, sizeof expectation - length, "%s %s", index ? "," : "",
                 choices[index]);
    }
    return refuse(context, value->option, text, expectation);
}

/* Fills `numbers`, which has room for one more than the separators in `text`. */
static bool scan_numbers(const char *text, double *numbers, seg_value *value)
{
    const seg_option *option = value->option;
    size_t columns = 0;
    for (;;) {
        char *end = nullptr;
        const double number = strtod(text, &end);
        if (end == text || !(number >= option->minimum && number <= option->maximum) ||
            (option->type == SEG_OPTION_INTEGER && number != floor(number))) {
            return false;
        }
        numbers[value->count++] = number;
        end += strspn(end, " ");
        if (*end != ',') {
            columns = columns ? columns : value->count;
            if (value->count != ++value->rows * columns) {
                return false;
            }
        }
        if (*end != ',' && *end != ';') {
            return *end == '\0' && (option->type == SEG_OPTION_NUMBERS || value->count == 1);
        }
        text = end + 1;
    }
}

static seg_status parse_numbers(seg_context *context, const char *text, seg_value *value)
{
    size_t room = 1;
    for (const char *letter = text; *letter; letter++) {
        room += *letter == ',' || *letter == ';';
    }
    double *numbers = seg_allocate(context, room, sizeof *numbers);
    if (!numbers) {
        return SEG_NO_MEMORY;
    }
    /* A program that embeds the core may have chosen a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    if (!plain) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    locale_t previous = uselocale(plain);
    const bool scanned = scan_numbers(text, numbers, value);
    uselocale(previous);
    freelocale(plain);

    if (!scanned) {
        static const char *const kinds[] = {
            [SEG_OPTION_INTEGER] = "a whole number",
            [SEG_OPTION_NUMBER] = "a number",
            [SEG_OPTION_NUMBERS] = "numbers, as in 1,2 or in equal rows 1,2;3,4, each",
        };
        const seg_option *option = value->option;
        char expectation[EXPECTATION_SIZE];
        snprintf(expectation, sizeof expectation, "%s from %.15g to %.15g", kinds[option->type],
                 option->minimum, option->maximum);
        return refuse(context, option, text, expectation);
    }
    value->numbers = numbers;
    value->number = numbers[0];
    return SEG_OK;
}

seg_status seg_parse_value(seg_context *context, const seg_option *option, const char *text,
                           seg_value *value)
{
    *value = (seg_value){.option = option, .known = true};
    switch (option->type) {
    case SEG_OPTION_BOOLEAN: return parse_boolean(context, text, value);
    case SEG_OPTION_CHOICE: return parse_choice(context, text, value);
    case SEG_OPTION_TEXT:
        value->text = seg_format(context, "%s", text);
        return value->text ? SEG_OK : SEG_NO_MEMORY;
    default: return parse_numbers(context, text, value);
    }
}
