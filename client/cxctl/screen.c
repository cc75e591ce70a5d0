/* Drives a terminal's alternate screen with ECMA-48 and xterm sequences. */
#include "client/cxctl/screen.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "client/cxctl/clock.h"
#include "client/cxctl/signals.h"

#define ENTER "\033[?1049h\033[?25l" /* the alternate screen, with no cursor */
#define LEAVE "\033[?25h\033[?1049l"
#define ERASE_LINE_AT "\033[%d;1H\033[K"

/* Global, for the signal handlers. */
static struct termios modes_before;
static volatile sig_atomic_t has_keyboard;

static bool send_now(const char *sequence) {
    return write(STDOUT_FILENO, sequence, strlen(sequence)) >= 0;
}

static void enter(void) {
    has_keyboard =
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &modes_before) == 0;
    struct termios modes = modes_before;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    send_now(ENTER);
}

static void leave(void) {
    send_now(LEAVE);
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes_before);
}

static void die(int number) {
    leave();
    signal(number, SIG_DFL);
    raise(number);
}

static void suspend(int number) {
    (void)number;
    int cause = errno;
    leave();
    raise(SIGSTOP);
    enter();
    errno = cause;
}

/* Ending the wait is enough: the frame is then drawn again. */
static void wake(int number) {
    (void)number;
}

static struct caught_signal signals[] = {
    {.number = SIGHUP, .handler = die},
    {.number = SIGINT, .handler = die},
    {.number = SIGQUIT, .handler = die},
    {.number = SIGTERM, .handler = die},
    {.number = SIGTSTP, .handler = suspend},
    {.number = SIGWINCH, .handler = wake},
    {0},
};

bool screen_is_usable(void) {
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && kind && strcmp(kind, "dumb") != 0;
}

void screen_open(void) {
    signals_catch(signals);
    enter();
}

void screen_close(void) {
    leave();
    signals_restore(signals);
}

static void draw(const char *frame) {
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    for (int row = 1; row <= size.ws_row; row++) {
        size_t length = strcspn(frame, "\n");
        printf(ERASE_LINE_AT "%.*s", row, length < size.ws_col ? (int)length : size.ws_col, frame);
        frame += length + (frame[length] == '\n');
    }
    fflush(stdout);
}

static bool asks_to_quit(double seconds) {
    struct pollfd keyboard = {.fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
    if (poll(&keyboard, 1, (int)(seconds * 1000) + 1) <= 0)
        return false;
    char key;
    return read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q';
}

bool screen_show(const char *frame, double deadline) {
    double left = deadline - now_seconds();
    do {
        draw(frame);
        if (asks_to_quit(left > 0 ? left : 0))
            return false;
        left = deadline - now_seconds();
    } while (left > 0);
    return true;
}
