/* Every command and option of cxctl. Parsing, checks and --help all follow from these tables. */
#include "client/cxctl/actions.h"
#include "client/cxctl/script.h"
#include "client/cxctl/top.h"
#include "client/cxctl/trace.h"
#include "client/formats/format.h"
#include "proto/options.h"

static const char *const layouts[] = {"interleaved", "planar", "tiled:32"};
static const char *const marks[] = {[DECIMAL_POINT] = "point", [DECIMAL_COMMA] = "comma"};
static const char *const empties[] = {[EMPTY_SKIP] = "skip", [EMPTY_NAN] = "nan"};
static const char *const views[] = {
    [VIEW_MAGNITUDE] = "magnitude", [VIEW_LOG] = "log", [VIEW_PHASE] = "phase"};

#define AMONG(names) .choices = (names), .choice_count = sizeof(names) / sizeof *(names)

const struct option_facts option_table[OPTION_COUNT] = {
    [OPTION_DTYPE] =
        {"dtype", "T",
         .help = "complex128, complex64, [b]complex32, float64, float32, int64, int32, bool",
         AMONG(dtype_names)},
    [OPTION_ORDER] = {"order", "O", .help = "C or F", AMONG(order_names)},
    [OPTION_PAD] = {"pad", "N", .help = "unused elements after each run of the fastest axis"},
    [OPTION_LAYOUT] = {"layout", "L", .help = "interleaved, planar or tiled:N", AMONG(layouts)},
    [OPTION_DEVICE] = {"device", "D", .help = "cpu, cuda:0, hip:0, ..."},
    [OPTION_INTO] = {"into", "NEW",
                     .help = "make a copy of this name, and leave the array as it is"},
    [OPTION_DURABLE] = {"durable", NULL,
                        .help = "also write it to disk, at checkpoint and at a clean stop"},
    [OPTION_NO_DURABLE] = {"no-durable", NULL, .help = "stop doing so, and remove its file"},
    [OPTION_REPLACE] = {"replace", NULL, .help = "replace an array of the same name"},
    [OPTION_RESTORE] = {"restore", NULL, .help = "go back to its last checkpoint instead"},
    [OPTION_FORCE] = {"force", NULL,
                      .help =
                          "even if it is writing in place, which leaves its targets interrupted"},
    [OPTION_BOUNDS] = {"bounds", "MODE",
                       .help = "for an index out of range: raise, drop, clip or wrap",
                       AMONG(bounds_names)},
    [OPTION_REPRODUCIBLE] = {"reproducible", NULL, .help = "give the same bits every time"},
    [OPTION_STORAGE] = {"storage", NULL,
                        .help = "the numbers exactly as stored, as one real vector"},
    [OPTION_FORMAT] =
        {"format", "F",
         .help = "whatever FILE's extension: npy, npz, mat, mat73, hdf5, bart, sigmf, tar, raw, "
                 "cf32, cf64, cs16, cs8, cu8, text, csv, tsv, touchstone or png"},
    [OPTION_SHAPE] = {"shape", "SHAPE",
                      .help = "that of a raw file (default: a vector), or of a text file"},
    [OPTION_DECIMAL] = {"decimal", "M", .help = "a text file's decimal mark: point or comma",
                        AMONG(marks)},
    [OPTION_SKIP] = {"skip", "N", .help = "lines to pass over at the start of a text file"},
    [OPTION_EMPTY] = {"empty", "E", .help = "what to make of a text file's empty rows: skip or nan",
                      AMONG(empties)},
    [OPTION_VIEW] = {"view", "V", .help = "what a picture shows: magnitude, log or phase",
                     AMONG(views)},
    [OPTION_USER] = {"user", "U", .help = "a login or a uid"},
    [OPTION_GROUP] = {"group", "G", .help = "a group's name or number"},
    [OPTION_READ] = {"read", NULL, .help = "let them read it (the default)"},
    [OPTION_WRITE] = {"write", NULL, .help = "let them read and write it"},
    [OPTION_REVOKE] = {"revoke", NULL, .help = "take their grant back"},
    [OPTION_ALL] = {"all", NULL,
                    .help = "also those shared with you; for an administrator, everyone's"},
    [OPTION_PROMETHEUS] = {"prometheus", NULL, .help = "print them in Prometheus's text format"},
    [OPTION_INTERVAL] = {"interval", "S", .help = "seconds between frames (default: 1)"},
    [OPTION_FRAMES] = {"count", "N", .help = "print N frames and stop"},
    [OPTION_SECONDS] = {"seconds", "S", .help = "stop after this long, if not at Ctrl-C"},
    [OPTION_TIME] = {"time", NULL,
                     .help = "also run it on copies, and compare it with a plain copy"},
    [OPTION_SOURCE] = {"source", NULL, .help = "print each kernel's generated source"},
    [OPTION_ASSEMBLY] = {"assembly", NULL, .help = "print each kernel's PTX or AMD ISA"},
    [OPTION_ARCH] = {"arch", "CHIP",
                     .help = "explain it for a chip that need not be here: sm_80, gfx90a, ..."},
    [OPTION_JSON] = {"json", NULL, .help = "print the result as JSON"},
    [OPTION_SOCKET] = {"socket", "PATH", .help = "the daemon's socket (default: $CXD_SOCKET)"},
    [OPTION_HELP] = {"help", NULL, .help = "explain a command, with an example"},
    [OPTION_VERSION] = {"version", NULL, .help = "print the version"},
};

#define STORAGE_OPTIONS (WITH(DTYPE) | WITH(ORDER) | WITH(PAD) | WITH(LAYOUT) | WITH(DEVICE))
#define DURABLE_OPTIONS (WITH(DURABLE) | WITH(NO_DURABLE))
#define ALLOC_OPTIONS (STORAGE_OPTIONS | DURABLE_OPTIONS | WITH(REPLACE))
#define SHARE_OPTIONS (WITH(USER) | WITH(GROUP) | WITH(READ) | WITH(WRITE) | WITH(REVOKE))
#define EXPRESSION_OPTIONS (WITH(BOUNDS) | WITH(DTYPE) | INPUT_OPTIONS)

const struct command command_table[] = {
    {"alloc", "NAME SHAPE", 2, 2, ALLOC_OPTIONS, run_alloc, "Make an array of zeros",
     "alloc grid 8,512,512 --dtype complex64 --layout planar"},
    {"put", "NAME FILE", 2, 2, ALLOC_OPTIONS | INPUT_OPTIONS | WITH(FORMAT), run_put,
     "Load a file into an array, or a part of one", "put d kspace.npy"},
    {"fetch", "EXPR [FILE] [ARG...]", 1, ANY_NUMBER,
     EXPRESSION_OPTIONS | WITH(STORAGE) | WITH(FORMAT) | WITH(VIEW), run_fetch,
     "Print or save an expression's value", "fetch 'abs(grid[k])' slice.npy k=3"},
    {"scatter", "OP TARGET VALUES [ARG...]", 3, ANY_NUMBER, EXPRESSION_OPTIONS | WITH(REPRODUCIBLE),
     run_scatter, "Update by index: set add sub mul div min max",
     "scatter add 'grid[:, y, x]' 'w * d' y=@y.npy x=@x.npy w=@weights.npy"},
    {"eval", "TEXT [ARG...]", 1, ANY_NUMBER, EXPRESSION_OPTIONS | WITH(REPRODUCIBLE), run_eval,
     "Run assignments", "eval 'grid *= z; power = abs(grid)**2' z=0.6+0.8j"},
    {"convert", "NAME", 1, 1, STORAGE_OPTIONS | DURABLE_OPTIONS | WITH(INTO), run_convert,
     "Change how an array is stored", "convert grid --layout tiled:32 --dtype complex64"},
    {"free", "NAME...", 1, ANY_NUMBER, 0, run_free, "Release arrays", "free grid d"},
    {"share", "NAME", 1, 1, SHARE_OPTIONS, run_share, "Let a user or a group use an array",
     "share grid --group 100 --write"},
    {"checkpoint", "[NAME...]", 0, ANY_NUMBER, 0, run_checkpoint,
     "Write durable arrays to disk, as at one moment", "checkpoint"},
    {"accept", "NAME", 1, 1, WITH(RESTORE), run_accept, "Use an interrupted array again, as it is",
     "accept grid --restore"},
    {"list", "", 0, 0, WITH(ALL), run_list, "List your arrays", "list --all"},
    {"jobs", "", 0, 0, 0, run_jobs, "List running and waiting requests", "jobs"},
    {"cancel", "ID", 1, 1, WITH(FORCE), run_cancel, "End a request, and those behind it",
     "cancel 17"},
    {"status", "", 0, 0, WITH(PROMETHEUS), run_status, "Show the daemon's counters",
     "status --prometheus"},
    {"top", "", 0, 0, WITH(INTERVAL) | WITH(FRAMES), run_top,
     "Watch devices, users and arrays; q quits", "top --interval 0.2 --count 2"},
    {"trace", "[FILE] [-- PROGRAM...]", 0, ANY_NUMBER, WITH(SECONDS), run_trace,
     "Record a timeline in Chrome's trace format", "trace steps.json -- cxctl run steps.txt"},
    /* The command that follows takes its place. */
    {"explain", "REQUEST...", 1, ANY_NUMBER, EXPLAIN_OPTIONS, NULL,
     "Tell how a request would run, and what slows it",
     "explain fetch 'exp(1j * arange(n))' n=1000"},
    {"run", "SCRIPT", 1, 1, 0, run_script, "Run commands, one a line, on one connection",
     "run steps.txt"},
    {0},
};

bool can_be_explained(const struct command *command) {
    return command->run == run_scatter || command->run == run_eval || command->run == run_fetch ||
           command->run == run_convert || command->run == run_put;
}
