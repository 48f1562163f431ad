/* The JVM's report of a fatal error, hs_err_pid*.log. The "#" before its first lines is taken off as a
 * prefix.
 *
 *   SIGSEGV (0xb) at pc=0x00007fef1c37cafb, pid=4121, tid=4122
 *   Native frames: (J=compiled Java code, j=interpreted, Vv=VM code, C=native code)
 *   C  [libstore.so+0x1bb4e]  store::flush(int)+0xce  (store.cc:41)
 *   j  shop.Till.sell(I)V+11
 *   J 2987 c2 shop.Till.run()V (252 bytes) @ 0x00007fd25cca5138 [0x00007fd25cca4f00+0x238]
 */
#include "import/formats/parts.h"

static bool read_native_frame(struct span text, struct line_record *record)
{
    struct span symbol = text, place;
    if (span_take_group(&symbol, &place) && read_source_location(place, record))
        text = symbol;
    read_symbol(text, record);
    return true;
}

static bool read_java_frame(struct span text, struct line_record *record)
{
    const char *bracket = span_find(text, "(");
    if (!bracket)
        return false;
    record->function = span_last_word((struct span){text.start, bracket});
    return span_find(record->function, ".") &&
           (span_find(text, " bytes)") || pattern_matches("%*)%w+%d", text));
}

static const struct line_form lines[] = {
    {"C [%m+0x%o]", RECORD_FRAME, FIRM, read_native_frame},
    {"V [%m+0x%o]", RECORD_FRAME, FIRM, read_native_frame},
    {"C 0x%x$", RECORD_FRAME, DOUBTFUL},
    {"j ", RECORD_FRAME, FIRM, read_java_frame},
    {"J ", RECORD_FRAME, FIRM, read_java_frame},
    {"SIG%s (0x%x) at pc=0x%x, pid=%p,", RECORD_SIGNAL, FIRM | TELLING},
    {"Native frames: (", RECORD_THREAD, FIRM, ignore_rest},
    /* Each introduces frames that are printed again under the heading above. */
    {"Problematic frame:", RECORD_HISTORY, FIRM},
    {"Java frames: (", RECORD_HISTORY, FIRM, ignore_rest},
    {0},
};

const struct format hotspot_format = {"the JVM's hs_err", lines};
