/* What the observe hook prints: a line of key=value for each fact. */
#pragma once

#include "drivers/report/report.h"

/* Cuts `text` into pieces, to which `report` then points. */
bool output_parse(char *text, struct report *report, struct error *error);
